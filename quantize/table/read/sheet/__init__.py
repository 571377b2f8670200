"""Reading one sheet of a workbook. A typed cell keeps its value, and only a cell that holds text is parsed."""
