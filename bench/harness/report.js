export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** As Markdown, ready for the manual. */
export function printTable(title, rows) {
  const columns = Object.keys(rows[0]);
  const line = (cells) => `| ${cells.join(' | ')} |`;
  const rule = columns.map((_, index) => (index === 0 ? '---' : '--:'));
  console.log(
    [`\n### ${title}\n`, ...[columns, rule, ...rows.map(Object.values)].map(line)].join('\n'),
  );
}
