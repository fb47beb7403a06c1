/** Planners' files, known by their contents and not their names. */

import { stat } from 'node:fs/promises';
import { readInput } from '../../../engine/io/job-files.node.ts';
import type { Pose } from '../../../engine/math/pose.ts';
import { NPY_MAGIC, startsWith, ZIP_MAGIC } from '../../../scene/arrays/numpy.ts';
import { readWholeText } from '../../../scene/document.ts';
import { Field } from '../../../scene/field.ts';
import { fileError, locate } from '../../../scene/files.node.ts';
import { parseMessages } from '../../../scene/messages.ts';
import { isDocument, planOfDocuments } from './documents.ts';
import type { Plan } from './entries.ts';
import { readEntry } from './entries.ts';
import { HDF5_MAGIC, readAcronym } from './hdf5.node.ts';
import { readNpy, readNpz } from './numpy.ts';
import { readPoseTable } from './pose-table.ts';

const MAX_BYTES = 2 ** 29;
const PICKLE_MAGIC = '\x80';
const FORMATS = 'Give HDF5, .npy, .npz, JSON, YAML or CSV';

export async function readPlan(given: string, directory: string, key?: string): Promise<Plan> {
  const file = locate(given, directory);
  const field = Field.root(given);
  const throwFileError = (error: unknown): never => {
    throw fileError(error, given, 'file');
  };
  const status = await stat(file).catch(throwFileError);
  if (status.size > MAX_BYTES || !(status.isFile() || status.isDirectory()))
    throw field.error('this is far too long, or is no ordinary file', FORMATS);
  const bytes = await readInput(file, 'file of poses').catch(throwFileError);

  let plan: Plan;
  if (startsWith(bytes, HDF5_MAGIC)) plan = await readAcronym(file, key, field);
  else if (startsWith(bytes, NPY_MAGIC)) plan = readNpy(bytes, key, field);
  else if (startsWith(bytes, ZIP_MAGIC)) plan = await readNpz(bytes, key, field);
  else if (startsWith(bytes, PICKLE_MAGIC))
    throw field.error(
      "this is a pickle of its own, and only those within NumPy's files are read",
      'Save the array with np.save',
    );
  else {
    const text = await readWholeText(file, 'file', FORMATS);
    plan = isDocument(text, file)
      ? planOfDocuments(await parseMessages(text, given), field)
      : readPoseTable(text, field);
  }
  if (plan.rows.length === 0) throw field.error('there are no poses', 'Give at least one');
  return plan;
}

export async function readParticleFile(
  file: string,
  directory: string,
  field: Field,
): Promise<(Pose & { readonly weight: number })[]> {
  const plan = await readPlan(file, directory);
  return plan.rows.map((row, i) => {
    const at = Field.root(file).at(plan.describe(i));
    const { position, orientation, weight = 1, depth } = readEntry(row, at);
    if (depth !== undefined) throw field.error('this file holds grasps', "Give the object's poses");
    if (weight < 0)
      throw at.error(
        `its weight is ${weight}`,
        'Give weights that are zero or positive, not their logarithms',
      );
    return { position, orientation, weight };
  });
}
