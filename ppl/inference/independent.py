from ppl.runtime.run import GiveUp


def simulate(*a):
    raise GiveUp("not yet")
