import pytest
from helpers import Recorder, evaluate


@pytest.mark.parametrize("options", ["method: 'MCMC', samples: 50000", "method: 'enumerate'", ""])
@pytest.mark.parametrize(
    ("result", "words"),
    [
        ("means.vowels - 1", ["did you mean vowel?"]),
        ("({x: means.vowel, y: Math.sqrt(-1)})", ["y in the model's result is always NaN"]),
        ("means.vowel ? 1 : NaN", []),
    ],
)
def test_a_result_that_is_always_nan_gets_a_warning(options, result, words):
    model = f"() => {{ var means = {{vowel: randomInteger(3)}}; return {result}; }}"
    evaluate(f"Infer({{{options}}}, {model})", console=(console := Recorder()))
    assert len(console.warnings) == len(words)
    assert all(word in console.warnings[0] for word in words)
