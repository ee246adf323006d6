"""Where tasks run. Each way yields (index, answer) as the tasks finish."""
