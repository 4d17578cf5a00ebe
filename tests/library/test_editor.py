from helpers import evaluate


def test_what_is_put_can_be_got_under_either_name():
    program = (
        "editor.put('a', [1]); [wpEditor.get('a'), editor.get(editor.put(2)), editor.get('b')]"
    )
    assert evaluate(program) == [[1], 2, None]


def test_each_session_has_its_own_store():
    evaluate("editor.put('a', 1)")
    assert evaluate("editor.get('a')") is None


def test_a_model_sees_the_latest_value():
    program = """
        var model = function() { return editor.get('n') + flip(0); };
        map(function(n) { editor.put('n', n); return expectation(Infer(model)); }, [1, 2])"""
    assert evaluate(program) == [1, 2]


def test_the_progress_callback_is_accepted():
    options = "{method: 'MCMC', samples: 5, callbacks: [editor.MCMCProgress()]}"
    assert evaluate(f"Infer({options}, flip).samples.length") == 5
