"""What work costs, and how much of it the planner will spend.

The unit is the *step*: one choice or factor on the interpreter, which takes a few microseconds.
"""

# The interpreter counts its work in function calls, and this many take as long as a step.
CALLS_PER_STEP = 6
# Even the smallest job on the graph takes as long as this many.
CALLS_PER_GRAPH = 10_000
# The graph counts its work in statements, and this many take as long as a step.
STATEMENTS_PER_STEP = 200
# The steps in a typical execution, for a job whose model has not run yet.
STEPS_PER_EXECUTION = 10

# Loading LLVM and compiling a model take about this many steps. A trial uses the same figure in
# calls, `FIRST_JOB` in `runtime/work.py`, which code outside inference shares.
COMPILING = 30_000
# A nested job finds LLVM loaded and its code compiled, so the graph pays off after this many.
TRACING = 10_000
# Where the machine is the alternative, a nested job needs this many executions to repay tracing.
EXECUTIONS_WORTH_TRACING = 20_000

# A few seconds: what a sampler may spend when the program leaves its length to ppl.
AFFORDABLE_STEPS = 1_000_000
# The same for the graph, whose jobs are held to half as long.
AFFORDABLE_STATEMENTS = AFFORDABLE_STEPS * STATEMENTS_PER_STEP // 2
# A fraction of a second on the graph: what a job may spend unasked, to mix better or find a start.
SPARE_STATEMENTS = 30_000_000
