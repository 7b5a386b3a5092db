for (const heading of document.querySelectorAll(".sortable th")) {
  heading.addEventListener("click", () => {
    const way = heading.ariaSort === "descending" ? 1 : -1;
    for (const other of heading.parentElement.children) other.ariaSort = null;
    heading.ariaSort = way > 0 ? "ascending" : "descending";
    const body = heading.closest("table").tBodies[0];
    const compare = (a, b) => {
      if (!("value" in a.dataset)) {
        return way * a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
      }
      const [one, other] = [a.dataset.value, b.dataset.value];
      return one && other ? way * (one - other) : !one - !other; // Missing figures go last.
    };
    const column = heading.cellIndex;
    body.append(...[...body.rows].sort((a, b) => compare(a.cells[column], b.cells[column])));
  });
}
