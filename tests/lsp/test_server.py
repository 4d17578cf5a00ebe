import asyncio
import sys

from lsprotocol import types
from pygls.lsp.client import LanguageClient

TEXT = "writeJSON('ran.json', 1)\r\nvar size = 1\r\n['😀', size, sise]\r\ngaussian(0, 1)"


async def converse(uri):
    client, published = LanguageClient("test", "1"), asyncio.Queue()
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda p: published.put_nowait(p))
    await client.start_io(sys.executable, "-m", "ppl", "lsp", "--stdio")
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
    client.initialized(types.InitializedParams())
    document = types.TextDocumentIdentifier(uri)

    def at(line, character):
        return {"text_document": document, "position": types.Position(line, character)}

    item = types.TextDocumentItem(uri, "ppl", 1, TEXT)
    client.text_document_did_open(types.DidOpenTextDocumentParams(item))
    [error] = (await published.get()).diagnostics
    # The emoji counts as two.
    assert error.range == types.Range(types.Position(2, 13), types.Position(2, 17))
    assert "did you mean size?" in error.message

    place = await client.text_document_definition_async(types.DefinitionParams(**at(2, 7)))
    assert (place.uri, place.range.start) == (uri, types.Position(1, 4))
    hover = await client.text_document_hover_async(types.HoverParams(**at(3, 2)))
    assert "gaussian(mu, sigma)" in hover.contents.value
    help = await client.text_document_signature_help_async(types.SignatureHelpParams(**at(3, 12)))
    assert help.signatures[0].parameters[help.active_parameter].label == "sigma"
    offered = await client.text_document_completion_async(types.CompletionParams(**at(99, 99)))
    assert not offered.items
    offered = await client.text_document_completion_async(types.CompletionParams(**at(2, 9)))
    assert {"size", "sample"} <= {item.label for item in offered.items}

    change = types.TextDocumentContentChangeWholeDocument(TEXT.replace("sise", "size"))
    version = types.VersionedTextDocumentIdentifier(2, uri)
    client.text_document_did_change(types.DidChangeTextDocumentParams(version, [change]))
    assert not (await published.get()).diagnostics
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()


def test_a_session_with_a_real_client(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    asyncio.run(asyncio.wait_for(converse((tmp_path / "a b.ppl").as_uri()), 120))
    assert not list(tmp_path.iterdir())
