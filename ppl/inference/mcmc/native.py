from ppl.runtime.run import GiveUp


def NativeSampler(*a):
    raise GiveUp("not yet")
