// Sphinx cuts a result's summary from the page's text, in which a formula is TeX. Here each formula is one
// private character while the summary is cut, and is then typeset.
window.MathJax = {options: {enableMenu: false}, startup: {elements: []}};

addEventListener("DOMContentLoaded", () => {
  const first = 0xE000, summarise = Search.makeSearchSummary;
  Search.makeSearchSummary = (html, ...query) => {
    const page = new DOMParser().parseFromString(html, "text/html"), formulas = new Map();
    for (const formula of page.querySelectorAll(".math")) {
      const mark = String.fromCharCode(first + formulas.size);
      formula.querySelector(".eqno")?.remove();
      formulas.set(mark, formula.textContent.trim().slice(2, -2).replace("\\displaystyle", ""));
      formula.replaceWith(mark);
    }
    page.querySelectorAll(".clause").forEach(clause => clause.after(" "));
    const summary = summarise(page.documentElement.outerHTML, ...query);
    summary?.replaceChildren(...summary.textContent.split(/([\uE000-\uF8FF])/).map(part => {
      if (!formulas.has(part)) return part;
      const place = document.createElement("span");
      place.className = "math";
      MathJax.startup.promise.then(() => place.append(MathJax.tex2svg(formulas.get(part), {display: false})));
      return place;
    }));
    return summary;
  };
});
