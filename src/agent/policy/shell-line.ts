import type { Command, CommandArgument, Redirection, SyntaxNode, Word } from 'unbash';
import { library } from './libraries.ts';

export interface ShellWord {
  /** Without its quotes and escapes. */
  text: string;
  /** The shell replaces it with the names of files. */
  isGlob: boolean;
}

export interface SimpleCommand {
  program: ShellWord | undefined;
  /** Assignments, the program, its arguments and the files that it is redirected to. */
  words: ShellWord[];
}

export interface ShellLine {
  commands: SimpleCommand[];
  /** It does nothing but run its commands: no redirection to a file, no loop and no condition. */
  isPlain: boolean;
}

/** Even in quotes: builtins such as `test -v` and `printf -v` expand their arguments once more. */
const EXPANDS = /[$`\0]/;
const LISTS = new Set(['Script', 'Statement', 'AndOr', 'Pipeline', 'CompoundList', 'Subshell', 'BraceGroup']);
const CONTROL = new Set(['If', 'Elif', 'While', 'Time', 'Negation']);
const WRITTEN_OUT = new Set(['Literal', 'SingleQuoted', 'DoubleQuoted', 'Glob']);

class Unreadable extends Error {}

/** The commands that bash would run. Undefined for a line with a syntax error, or whose words are decided as it runs. */
export function readShellLine(text: string): ShellLine | undefined {
  if (EXPANDS.test(text)) return undefined;
  const { parse, forEachChild } = library('unbash');
  const line: ShellLine = { commands: [], isPlain: true };

  function visit(node: SyntaxNode): void {
    if (node.type === 'Command') {
      line.commands.push(commandOf(node));
      redirect(node.redirects);
    } else if (node.type === 'Redirected') {
      visit(node.command);
      redirect(node.redirects);
    } else {
      if (CONTROL.has(node.type)) line.isPlain = false;
      else if (!LISTS.has(node.type)) throw new Unreadable();
      forEachChild(node, visit);
    }
  }

  function redirect(redirections: readonly Redirection[]): void {
    for (const one of redirections) {
      if (one.type !== 'Redirect' || !one.target || one.descriptor?.type === 'FileDescriptorVariable')
        throw new Unreadable();
      if (text.slice(one.pos, one.end) === '2>&1') continue;
      line.isPlain = false;
      line.commands.at(-1)?.words.push(wordOf(one.target));
    }
  }

  try {
    const script = parse(text);
    if (script.errors?.length) return undefined;
    visit(script);
  } catch (error) {
    if (error instanceof Unreadable) return undefined;
    throw error;
  }
  return line.commands.length > 0 ? line : undefined;
}

function commandOf({ prefix, name, args }: Command): SimpleCommand {
  const program = name && wordOf(name);
  const assignments = prefix.filter((item) => item.type === 'Assignment');
  return { program, words: [...assignments.map(argumentOf), ...(program ? [program] : []), ...args.map(argumentOf)] };
}

function argumentOf(argument: CommandArgument): ShellWord {
  if (argument.type === 'Word') return wordOf(argument);
  const { name, index, value, append } = argument;
  if (index || value.type !== 'Word') throw new Unreadable();
  return { text: `${name}${append ? '+' : ''}=${wordOf(value).text}`, isGlob: false };
}

function wordOf({ value, parts = [] }: Word): ShellWord {
  if (parts.some(({ type }) => !WRITTEN_OUT.has(type))) throw new Unreadable();
  const globs = parts.filter((part) => part.type === 'Glob');
  if (globs.some((glob) => glob.parts?.some(({ type }) => !WRITTEN_OUT.has(type)))) throw new Unreadable();
  return { text: value, isGlob: globs.length > 0 };
}
