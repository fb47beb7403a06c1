import type { Model } from '../engine/model.ts';
import { readTable } from '../scene/tables.node.ts';
import { columnNamer } from './columns.ts';
import { InputTable } from './inputs.ts';

export const readInputFile = (model: Model, file: string, signal?: AbortSignal): Promise<InputTable> =>
  readTable(
    file,
    {
      noun: 'inputs',
      nameOf: columnNamer(model),
      open: (header, source) => new InputTable(model, header, source),
    },
    signal,
  );
