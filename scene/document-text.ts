import { Document, isScalar, isSeq, visit } from 'yaml';

const isFlatList = (node: unknown): boolean => isSeq(node) && node.items.every(isScalar);

/** JSON if the file's name says so. Otherwise YAML under a comment, with each innermost mapping on one line. */
export function textOfDocument(data: unknown, file: string, comment?: string): string {
  if (/\.json$/i.test(file)) return `${JSON.stringify(data, undefined, 2)}\n`;
  const document = new Document(data, { aliasDuplicateObjects: false });
  document.commentBefore = comment ?? null;
  visit(document, {
    Seq(_, node) {
      node.flow = isFlatList(node);
    },
    Map(_, node) {
      node.flow = node.items.every(({ value }) => isScalar(value) || isFlatList(value));
    },
  });
  return document.toString({ lineWidth: 0 });
}
