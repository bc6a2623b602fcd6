def mapper(line):
    for word in line.split():
        yield word, 1


reducer = "sum"
