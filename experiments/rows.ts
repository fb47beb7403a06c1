import { readFile } from 'node:fs/promises';
import Papa from 'papaparse';

/** A CSV file of measurements, by its headings. */
export async function readRows<Row>(file: string): Promise<Row[]> {
  return Papa.parse<Row>(await readFile(file, 'utf8'), {
    header: true,
    dynamicTyping: true,
    skipEmptyLines: true,
  }).data;
}
