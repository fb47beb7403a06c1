/** Messages as ROS prints them: YAML documents between dashes, or the text that Python gives a ROS 2 message. */

import { parseText } from './document.ts';

/** As in `trajectory_msgs.msg.JointTrajectory(joint_names=[…], …)`. */
const PYTHON_MESSAGE = /^\s*\w+\.(msg|srv|action)\.\w+\(/;

export const isPythonMessage = (text: string): boolean => PYTHON_MESSAGE.test(text);

/** Python's text differs from YAML's flow style only in its punctuation. Strings are matched first, to be left alone. */
const asYaml = (text: string): string =>
  text
    .replace(/array\((?:'\w', *)?(\[[^\]]*\])?(?:'\w')?\)/g, (_, list = '[]') => list)
    .replace(/'[^']*'|[\w.]+\(|[)=]/g, (token) =>
      token.startsWith("'") ? token : token === '=' ? ': ' : token === ')' ? '}' : '{',
    );

/** One for each message. */
export async function parseMessages(text: string, file: string): Promise<unknown[]> {
  if (isPythonMessage(text)) return [await parseText(asYaml(text), file)];
  const pieces = text.split(/^---[ \t]*\r?$/m).filter((piece) => /^[ \t]*[^#%\s]/m.test(piece));
  const whole = pieces.length === 1 ? text.replace(/^---\s*$(?![\s\S])/m, '') : text;
  return Promise.all((pieces.length > 1 ? pieces : [whole]).map((piece) => parseText(piece, file)));
}
