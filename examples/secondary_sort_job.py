"""Each user's items, cheapest first: fastmr run secondary_sort_job.py ORDERS"""


def mapper(line):
    user_id, item, price = line.split(",")
    yield user_id, (int(price), item)


def reducer(user_id, orders):
    yield user_id, [item for _price, item in orders]


sort_values = True
