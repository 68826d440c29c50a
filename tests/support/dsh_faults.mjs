// A plugin that goes wrong at one tool call. It sits inside anchorwatch's pre and post, next to the tool itself.
import { rmSync } from 'node:fs'

export const inject = ['tools']

export function apply(ctx, { kind, call }) {
  const die = () => process.kill(process.pid, 'SIGKILL')
  const before = { 'kill-before': die, throw: () => { throw new Error('a broken plugin') } }[kind]
  const after = { 'kill-after': die, 'lose-write': exec => rmSync(exec.arguments.file_path) }[kind]

  ctx.on('tools/pre-execute', (exec, next) => {
    if (exec.callId !== call) return next()
    if (kind === 'ask') return { kind, reason: 'It looks risky.' }
    before?.()
    // Registered now, so that it is ahead of every other post listener.
    ctx.on('tools/post-execute', (done, _result, onward) => {
      if (done === exec) after?.(exec)
      return onward()
    }, { prepend: true })
    return next()
  })
}
