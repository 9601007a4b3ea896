// Rows as CSV.

/** A spreadsheet would take text that begins like a formula for one. @param {string | number | null | undefined} value */
function field(value) {
  const text = typeof value === "string" && /^[=+\-@\t\r]/.test(value) ? `'${value}` : String(value ?? "");
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {(string | number | null | undefined)[][]} rows */
export const csv = (rows) => rows.map((row) => `${row.map(field).join(",")}\n`).join("");
