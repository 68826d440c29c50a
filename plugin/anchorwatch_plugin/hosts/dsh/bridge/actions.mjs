// Tool calls: the server looks at the disk before and after each.
import { randomUUID } from 'node:crypto'
import { textOf } from './link.mjs'

const OUTPUT_CHARACTERS = 16_000

export function applyActions(ctx, link) {
  const open = new Map() // DSH's token for a call -> our name for it. The model's own call ids can repeat.
  const jobs = new Map() // background job id -> the call that started it
  const settledEarly = new Set() // jobs that ended before their call's post

  ctx.on('tools/pre-execute', async (exec, next) => {
    if (exec.agent && !link.isVerifier(exec.agent) && !link.ownTools.includes(exec.name)) {
      const { session, agent } = link.identify(exec.agent)
      const call = { session, call: randomUUID() }
      open.set(exec.token, call)
      const params = { ...call, agent, tool: exec.name, args: exec.arguments, cwd: directoryOf(exec.agent) }
      const denial = (await link.ask('dsh.pre', params))?.denial
      if (denial) return { kind: 'deny', reason: denial }
    }
    return next()
  }, { prepend: true })

  ctx.on('tools/post-execute', async (exec, result, next) => {
    const feedback = (await report(exec, result))?.feedback
    const decision = await next()
    if (!feedback) return decision
    return { ...decision, additionalContexts: [...decision.additionalContexts ?? [], link.note(feedback)] }
  }, { prepend: true })

  // There is no post when another plugin's pre listener throws.
  ctx.on('tools/result', (exec, result) => { report(exec, result) })

  ctx.on('session/event', (_session, { type, data }) => {
    if (type !== 'job/settled') return
    if (jobs.has(data.jobId)) link.ask('dsh.job_ended', jobs.get(data.jobId))
    else if (open.size) settledEarly.add(data.jobId)
    jobs.delete(data.jobId)
  })

  function report(exec, { error, value, content }) {
    const call = open.get(exec.token)
    if (!open.delete(exec.token)) return
    const running = ['background', 'promoted'].includes(value?.kind) && !settledEarly.delete(value.jobId)
    if (running) jobs.set(value.jobId, call)
    if (!open.size) settledEarly.clear()
    return link.ask('dsh.post', {
      ...call,
      error: error && { code: error.info?.code, message: String(error.message).slice(0, OUTPUT_CHARACTERS) },
      exitCode: Number.isInteger(value?.exitCode) ? value.exitCode : undefined,
      running,
      output: textOf(content).slice(-OUTPUT_CHARACTERS),
    })
  }

  function directoryOf(agent) {
    try {
      return ctx.get('workingDirectory').get(agent.session)
    } catch {
      return agent.session.header.cwd // A profile without the service cannot move its directory.
    }
  }
}
