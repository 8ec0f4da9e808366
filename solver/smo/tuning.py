"""The constants of decomposition. They decide its speed, and never its answer."""

# Samples
UNSAMPLED = 2048  # variables that are not worth a sample
FIRST_SAMPLE = 1000  # variables, at least
SAMPLE_GROWTH = 3.0
CROWDED = 0.5  # the share of support vectors beyond which storing the kernel matrix pays
CROWDED_IF_FREE = 0.3  # and likewise one working set for all, with the squared hinge

# Distances, in units of the targets' deviation, which is about a margin
SAMPLE_VIOLATION = 0.5  # to which a sample is solved
SAMPLE_SPARE = 0.3  # how far outside a sample's margin a row is still a likely support vector
EARLY_VIOLATION = 0.1  # at which the rows that were set aside are first looked at again
SPARE = 0.02  # how far outside the margin a row stays active

# Precision
FLOAT32_CHECKS = 4  # that may fail before all work is done in float64
FEW_FREE = 0.4  # as a share of the support vectors: below it, the early look is in float64
SCREENED_WORK = 5e7  # multiply-adds of a check, below which all of it is in float64
MOST_UNSCREENED = 0.8  # and likewise if this share of the rows needs float64 anyway
NEARLY_SOLVED = 2.0  # tolerances: within them float32 scores earn a check, as at a warm start
AIM = 0.98  # of the tolerance, so that rounding does not fail the check
NOISE_ALLOWANCE, MOST_ALLOWANCE = 4.0, 0.3  # aim lower by so many noises, up to this share
BLOCK_REDUCTION = 1e-4  # of the violation: float32 residuals keep four good digits of it

# Working sets
NEWCOMERS = 1024  # the fewest violators that join the free variables
NEWCOMER_SHARE = 0.5  # or this share of the free variables, if that is more
FREE_SHARE = 0.75  # the most of a working set that free variables take
WHOLE_SET = 4096  # this few variables are one working set, if kernel rows come on demand
ALL_FREE = 10_240  # and this few, if most of them are free
INTERIOR_SET = 1500  # the most variables that the interior point method is given
ROUND_REDUCTION = 0.1  # of the violation, by a round that leaves out some active variables

# The steps of one round. Ending it now and then lets the active set shrink.
LEAST_STEPS, STEPS_PER_VARIABLE, SHARE_OF_PAST_STEPS = 1000, 2.0, 0.25
ROUND_SECONDS = 0.2  # at most, by the model below, so that the monitor is heard

# A model of the cost of stepping, in seconds. A clock would make runs differ.
PER_ROUND, PER_STEP, PER_BYTE_SCANNED = 2e-4, 6e-8, 1e-10

# Giving up
PATIENCE = 300  # rounds with neither a new low in the violation nor any gain
MOST_STEPS_IN_ALL = 2_000_000_000
LEAST_MARGIN = 1e-7  # of a nu form, against one row's term of a score: like a C of ten million
