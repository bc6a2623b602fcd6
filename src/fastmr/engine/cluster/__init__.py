"""The engine on Dask.

A task's runs stay in files on its worker, which last as long as its result, and only a summary
goes to the client. A task that reads a key range depends on small tasks that cut that range out of
those results. So Dask moves the runs between workers, and makes them again if it loses any.
"""
