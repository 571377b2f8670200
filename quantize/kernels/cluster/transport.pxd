# The constants and structs of transport.py.

from quantize.kernels.arrays cimport Size


cdef enum:
    UNKNOWN = -1  # stands for the cheapest row of a pair of clusters, once that row has left
    NO_NODE = -1
    # From one node. Whole rows never need so many, but slivers of split rows can go round for ever where costs that
    # differ by many orders of magnitude round to ties.
    MAX_PATHS_PER_ROW = 4


cdef struct Network:
    Size k  # the clusters are the nodes up to k, and the hub is node k
    Size n_rows
    double negligible  # a weight that is only rounding
    const double* costs  # (n_rows, k)
    const double* low  # (k,)
    const double* high  # (k,)
    double* prices  # (k + 1,)
    double* quotas  # (k,) the weight that each cluster is to end up with, which lies within its bounds
    double* surplus  # (k + 1,) how much more than its quota a cluster has; the hub's makes the sum zero

    # What each cluster holds.
    int* n_held  # (k,)
    int* held_rows  # (k, n_rows), of which each cluster uses the first `n_held`
    double* held_weights  # likewise
    int* n_parts  # (n_rows,) how many clusters hold some of each row

    # For each pair of clusters, the row of the first that is cheapest to move to the second.
    int* movers  # (k, k) its place among those that the cluster holds
    int* bookmarks  # (k, k) the place at which the last search for it ended
    double* move_costs  # (k, k) for a unit of weight; if the row is UNKNOWN, a lower bound

    # The search for a path.
    double* reach  # (k + 1,) the cost of the best path so far to each node; infinite once the node is settled
    double* barriers  # (k + 1,) each node's price; infinite once it is settled
    double* settled_reach  # (k + 1,) the final cost, for a settled node
    int* settled  # (k + 1,) those nodes, in order
    int* previous  # (k + 1,) each settled node's predecessor on its path
    Size n_settled


cdef inline Size mover_at(Network* net, Size giver, Size taker) noexcept nogil:
    """Return where in `held_rows` the row is that is cheapest to move between two clusters."""
    return giver * net.n_rows + net.movers[giver * net.k + taker]
