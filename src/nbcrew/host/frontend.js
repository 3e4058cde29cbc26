// Answers one request from the kernel about the open notebook. It is never displayed.
// `widget_manager.context` is JupyterLab's own; without it the reply is null.

// Jupyter's server drops the connection on a message over 10 MB.
const CHUNK = 1 << 20;

function readable(cell, { kept, hidden }) {
  const { attachments, outputs, ...rest } = cell;
  if (!outputs) return rest;
  const isHidden = (type) => hidden.some((start) => type.startsWith(start));
  const trimmed = outputs.flatMap((output) => {
    if (!output.data) return [output];
    if (Object.keys(output.data).some(isHidden)) return [];
    const data = Object.entries(output.data).filter(([type]) => kept.includes(type));
    return [{ ...output, data: Object.fromEntries(data) }];
  });
  return { ...rest, outputs: trimmed };
}

function answer(context, request) {
  const notebook = context?.model?.sharedModel;
  if (!notebook?.cells) return null;
  const found = notebook.cells.findIndex((cell) => cell.getId() === request.cell);
  if (request.insert) {
    const cells = request.insert.map((source) => ({ cell_type: "code", source, metadata: {} }));
    notebook.insertCells(found < 0 ? notebook.cells.length : found + 1, cells);
    return { inserted: cells.length };
  }
  // A console, or another notebook on the same kernel, is asking.
  if (request.cell && found < 0) return null;
  return {
    path: context.localPath,
    current: found < 0 ? null : found,
    cells: notebook.cells.map((cell) => readable(cell.toJSON(), request)),
  };
}

export default {
  initialize({ model }) {
    let reply = null;
    try {
      reply = answer(model.widget_manager.context, model.get("request"));
    } catch (error) {
      console.warn("nbcrew could not reach the notebook", error);
    }
    const bytes = new TextEncoder().encode(JSON.stringify(reply));
    const sender = Math.random().toString();
    for (let start = 0; start < bytes.length; start += CHUNK) {
      const last = start + CHUNK >= bytes.length;
      model.send({ sender, last }, undefined, [bytes.slice(start, start + CHUNK).buffer]);
    }
  },
};
