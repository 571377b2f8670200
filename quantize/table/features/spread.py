from quantize.table.features.variance import ColumnVariances as Spread  # BRIDGE

__all__ = ["Spread"]  # BRIDGE
