"""Runs an unchanged mrjob job as steps whose mappers and reducers are classes."""
