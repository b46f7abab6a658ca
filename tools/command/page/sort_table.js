"use strict";

/**
 * @param {HTMLTableRowElement} row
 * @param {number} column
 * @returns {number | string} what the cell sorts by
 */
function sortKey(row, column) {
    const cell = row.cells[column];
    return cell.dataset.value === undefined ? cell.textContent || "" : Number(cell.dataset.value);
}

/**
 * Sorts by a column, or turns the order round if the table is already sorted by it.
 * @param {HTMLTableElement} table
 * @param {HTMLTableCellElement} heading
 */
function sortBy(table, heading) {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    table.querySelectorAll("th").forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const rows = Array.from(table.tBodies[0].rows).sort((a, b) => {
        const left = sortKey(a, heading.cellIndex);
        const right = sortKey(b, heading.cellIndex);
        return sign * (Number(left > right) - Number(left < right));
    });
    table.tBodies[0].append(...rows);
}

document.querySelectorAll("table").forEach((table) => {
    table.querySelectorAll("th").forEach((heading) => {
        heading.addEventListener("click", () => sortBy(table, heading));
    });
});
