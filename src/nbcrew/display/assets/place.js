// A card's place in JupyterLab or Notebook 7. `widget_manager.context` is JupyterLab's own.

const codeCells = (context) => [...(context?.model?.cells ?? [])].filter((cell) => cell.outputs);

// Where the notebook holds the output whose card has the class `name`.
function findOutput(context, name) {
  for (const { outputs } of codeCells(context))
    for (let index = 0; index < outputs.length; index++)
      if (String(outputs.get(index).data["text/html"]).includes(`${name}"`)) return { outputs, index };
}

// Put `bundle` in the notebook: over the card's steps so far, or if none were saved, in its cell.
function keepCard(context, { card, cell: cellId }, bundle) {
  const output = { output_type: "display_data", data: bundle, metadata: {} };
  const soFar = findOutput(context, `${card}-so-far`);
  if (soFar) soFar.outputs.set(soFar.index, output);
  else if (!findOutput(context, card)) codeCells(context).find((cell) => cell.id === cellId)?.outputs.add(output);
}

// Call `look` soon after each change to the page, and return what stops it. The notebook draws an
// output when it likes, and again after a move or a scroll.
function watchPage(look) {
  let pending;
  const observer = new MutationObserver(() => {
    pending ??= setTimeout(() => ((pending = null), look()), 50);
  });
  observer.observe(document.body, { childList: true, subtree: true });
  return () => {
    observer.disconnect();
    clearTimeout(pending);
  };
}

// The outputs that show one of `cards` and have no live copy over them.
function bareOutputs(cards) {
  const outputs = [...cards].map((card) => card.closest(".jp-OutputArea-output"));
  return outputs.filter((output) => output && !output.nextElementSibling?.matches(".nbc-mount"));
}

// A stand-in for an output, which live.css hides while this follows it.
const newMount = () => element("div", { className: "nbc-mount jp-OutputArea-output jp-RenderedHTMLCommon" });
