/** Highlights the lines of source and IR that belong with the line at the cursor. */

import * as vscode from "vscode";
import type { IrViews } from "./irViews";

export function highlightMatches(views: IrViews): vscode.ExtensionContext["subscriptions"] {
  const style = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor("tileglass.matchBackground"),
    overviewRulerColor: new vscode.ThemeColor("editorOverviewRuler.rangeHighlightForeground"),
  });

  const update = () => {
    const active = vscode.window.activeTextEditor;
    const matches = active ? matchingLines(views, active) : new Map<vscode.TextEditor, number[]>();
    for (const editor of vscode.window.visibleTextEditors) {
      const lines = matches.get(editor) ?? [];
      const ranges = lines.map((line) => new vscode.Range(line, 0, line, 0));
      editor.setDecorations(style, ranges);
      // A line's own op comes after those that compute its operands.
      const last = ranges.at(-1);
      if (editor !== active && last) {
        editor.revealRange(last, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
      }
    }
  };

  return [
    style,
    vscode.window.onDidChangeTextEditorSelection(update),
    vscode.window.onDidChangeActiveTextEditor(update),
    vscode.window.onDidChangeVisibleTextEditors(update),
    vscode.workspace.onDidChangeTextDocument(({ document }) => {
      if (views.get(document)) update();
    }),
  ];
}

function matchingLines(views: IrViews, active: vscode.TextEditor): Map<vscode.TextEditor, number[]> {
  const line = active.selection.active.line;
  const inIr = views.get(active.document);
  const source = inIr?.request.uri ?? active.document.uri.toString();
  const sourceLines = inIr ? (inIr.view.origins[line] ?? []) : [line];
  const matches = new Map<vscode.TextEditor, number[]>();
  for (const editor of vscode.window.visibleTextEditors) {
    const shown = views.get(editor.document);
    if (shown?.request.uri === source) {
      const lines = shown.view.origins.flatMap((from, at) => (from.some((n) => sourceLines.includes(n)) ? [at] : []));
      matches.set(editor, lines);
    }
  }
  if ([...matches.values()].some((lines) => lines.length > 0)) {
    for (const editor of vscode.window.visibleTextEditors) {
      if (editor.document.uri.toString() === source) matches.set(editor, sourceLines);
    }
  }
  return matches;
}
