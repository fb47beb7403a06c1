import { optionField } from '../../sampling/options.ts';

export interface ReportOption {
  /** An HTML file to write, with a 3D view and plots. It does not change the result. */
  readonly report?: string;
}

/** Whatever is not an object is left for the command's own checks. */
export function splitReport<Options extends object>(
  options: Options & ReportOption,
): [report: unknown, rest: Options] {
  if (!Object.hasOwn(Object(options), 'report')) return [undefined, options];
  const { report, ...rest } = options;
  if (report !== undefined && Object(rest).shard !== undefined)
    throw optionField('report').error(
      'a shard has only part of the samples',
      'Ask for the report of a whole run',
    );
  if (report !== undefined && Object(rest).observe !== undefined)
    throw optionField('report').error(
      'a report does not show a posterior',
      'Ask for that of the run which starts from it',
    );
  return [report, rest as Options];
}
