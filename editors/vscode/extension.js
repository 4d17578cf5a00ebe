// Starts `ppl lsp` for ppl's files.
const {workspace} = require('vscode');
const {LanguageClient} = require('vscode-languageclient/node');

let client;

exports.activate = function() {
  const command = workspace.getConfiguration('ppl').get('command');
  // A notebook's cells share their definitions, so its kernel serves them.
  const documentSelector = ['file', 'untitled'].map(scheme => ({scheme, language: 'ppl'}));
  client = new LanguageClient('ppl', {command, args: ['lsp']}, {documentSelector});
  return client.start();
};

exports.deactivate = () => client?.stop();
