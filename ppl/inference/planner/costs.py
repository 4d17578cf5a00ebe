"""What work costs, and how much of it the planner will spend.

The unit is the *step*: one choice or factor on the interpreter, which takes a few microseconds.
"""

# The interpreter counts its work in function calls, and this many take as long as a step.
CALLS_PER_STEP = 6
# The graph counts its work in statements, and this many take as long as a step.
STATEMENTS_PER_STEP = 200
# The steps in a typical execution, for a job whose model has not run yet.
STEPS_PER_EXECUTION = 10

# Loading LLVM and compiling a model take about this many steps. A trial uses the same figure in
# calls, `FIRST_JOB` in `runtime/engine.py`, which code outside inference shares.
COMPILING = 30_000
# A nested job shares its compiled code with those before it, so it pays only to be traced.
TRACING = 10_000
# A nested job's other engine is the machine, which runs this many executions in that time.
EXECUTIONS_WORTH_TRACING = 20_000
