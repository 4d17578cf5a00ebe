"""What ppl adds to WebPPL: data files, regression, model checking, equations and parallel jobs."""
