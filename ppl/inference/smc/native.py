from ppl.runtime.run import GiveUp


def filter_natively(*a):
    raise GiveUp("not yet")
