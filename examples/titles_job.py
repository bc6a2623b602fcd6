"""Wikipedia's titles as one labelled total: fastmr run titles_job.py INDEX"""


def mapper(line):
    _offset, _page_id, title = line.split(":", 2)  # a title can hold colons too
    yield "Titles ending in Engineering", title.endswith("Engineering")


reducer = "sum"
