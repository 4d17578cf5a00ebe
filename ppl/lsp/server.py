"""The Language Server Protocol, on pygls."""

from __future__ import annotations

import asyncio
import os
import re
from functools import lru_cache

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path, to_fs_path

from ppl import __version__
from ppl.lsp.program import Help, Program
from ppl.source import Source, Span

# Seconds without a keystroke before a program is checked.
_PAUSE = 0.15
# The protocol knows only these, though the language has more.
_LINE_BREAK = re.compile("\r\n|[\n\r]")

_AtCursor = (
    types.HoverParams | types.DefinitionParams | types.CompletionParams | types.SignatureHelpParams
)

server = LanguageServer("ppl", __version__, types.TextDocumentSyncKind.Full)


def _text(uri: str) -> str:
    return server.workspace.get_text_document(uri).source


@lru_cache(maxsize=16)
def _program(uri: str, text: str) -> Program:
    path = to_fs_path(uri) or uri
    # A space keeps the places that dropping a byte order mark would shift.
    return Program(Source(re.sub("^\ufeff", " ", text), path, folder=os.path.dirname(path)))


def _at(request: _AtCursor) -> tuple[Program, int]:
    """The program, and the cursor's offset in it."""
    uri, position = request.text_document.uri, request.position
    text, codec = _text(uri), server.workspace.position_codec
    starts = [0, *(end.end() for end in _LINE_BREAK.finditer(text)), len(text)]
    place, units = starts[min(position.line, len(starts) - 1)], 0
    while units < position.character and text[place : place + 1] not in ("", "\r", "\n"):
        place, units = place + 1, units + codec.client_num_units(text[place])
    return _program(uri, text), place


def _range(span: Span) -> types.Range:
    def position(place: int) -> types.Position:
        lines = _LINE_BREAK.split(span.source.text[:place])
        units = server.workspace.position_codec.client_num_units(lines[-1])
        return types.Position(len(lines) - 1, units)

    return types.Range(position(span.start), position(span.end))


def _markdown(text: str) -> types.MarkupContent:
    return types.MarkupContent(types.MarkupKind.Markdown, text)


def _publish(uri: str) -> None:
    diagnostics = [
        types.Diagnostic(_range(span), text, types.DiagnosticSeverity.Error, source="ppl")
        for span, text in _program(uri, _text(uri)).errors()
    ]
    version = server.workspace.get_text_document(uri).version
    server.text_document_publish_diagnostics(
        types.PublishDiagnosticsParams(uri, diagnostics, version)
    )


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def opened(request: types.DidOpenTextDocumentParams) -> None:
    _publish(request.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
async def changed(request: types.DidChangeTextDocumentParams) -> None:
    await asyncio.sleep(_PAUSE)
    uri, version = request.text_document.uri, request.text_document.version
    if server.workspace.get_text_document(uri).version == version:
        _publish(uri)


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def saved(request: types.DidSaveTextDocumentParams) -> None:
    """Any open program may include the file."""
    _program.cache_clear()
    for document in list(server.workspace.text_documents.values()):
        _publish(document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def closed(request: types.DidCloseTextDocumentParams) -> None:
    cleared = types.PublishDiagnosticsParams(request.text_document.uri, [])
    server.text_document_publish_diagnostics(cleared)


@server.feature(types.TEXT_DOCUMENT_HOVER)
def hover(request: types.HoverParams) -> types.Hover | None:
    program, place = _at(request)
    parts = [f"```javascript\n{code}\n```\n{text}" for code, text in program.hover(place)]
    return types.Hover(_markdown("\n\n".join(parts))) if parts else None


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def definition(request: types.DefinitionParams) -> types.Location | None:
    program, place = _at(request)
    if (span := program.definition(place)) is None:
        return None
    other = None if span.source is program.source else from_fs_path(span.source.name)
    return types.Location(other or request.text_document.uri, _range(span))


@server.feature(types.TEXT_DOCUMENT_SIGNATURE_HELP, types.SignatureHelpOptions(["(", ","]))
def signature_help(request: types.SignatureHelpParams) -> types.SignatureHelp | None:
    program, place = _at(request)
    found, argument = program.signatures(place)
    signatures = [
        types.SignatureInformation(
            each.signature,
            _markdown(each.text),
            [types.ParameterInformation(each.signature[a:b]) for a, b in each.parameters()],
            argument,
        )
        for each in found
    ]
    return types.SignatureHelp(signatures, 0, argument) if signatures else None


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(["."]))
def completion(request: types.CompletionParams) -> types.CompletionList:
    program, place = _at(request)
    words = program.completions(place)
    return types.CompletionList(
        items=[_item(w, words[w]) for w in sorted(words)], is_incomplete=False
    )


def _item(word: str, help: Help | None) -> types.CompletionItem:
    if help is None:
        return types.CompletionItem(word)
    is_function = re.match(r"[\w$.#]+\(", help.signature)
    kind = types.CompletionItemKind.Function if is_function else types.CompletionItemKind.Variable
    return types.CompletionItem(
        word, kind=kind, detail=help.signature, documentation=_markdown(help.text)
    )
