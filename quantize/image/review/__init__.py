"""The page that `review` writes, on which a batch's pictures can be judged before and after.

close_up    finds a result's worst region, and cuts it out of the input and of the output
page        lays out the totals and the close-ups as HTML
assets      holds the page's style sheet and its script
"""
