/** The flag for an option of the library: `--time-limit` for `timeLimit`. */
export const flagOf = (key: string): string =>
  `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;

/** What follows `--replay`. */
export const replayArgument = ({
  grasp,
  sample,
  sigmas = {},
}: {
  grasp: number;
  sample?: number;
  sigmas?: object;
}): string => `${grasp}:${sample ?? Object.entries(sigmas).map(([name, z]) => `${name}=${z}`)}`;
