const search = document.querySelector("input[type=search]");
const rows = [...document.querySelectorAll("tbody tr, .path")].map((row) => [row, row.textContent.toLowerCase()]);
search.hidden = false;
search.addEventListener("input", () => {
  const wanted = search.value.trim().toLowerCase();
  for (const [row, text] of rows) row.hidden = !text.includes(wanted);
});
