// Tool calls: the server looks at the disk before and after each.
import { randomUUID } from 'node:crypto'
import { note, textOf } from './agents.mjs'

const OUTPUT_CHARACTERS = 16_000

export function applyActions(ctx, link) {
  const open = new Map() // DSH's token for a call -> our name for it. The model's own call ids can repeat.
  const jobs = new Map() // background job id -> the call that started it
  const settledEarly = new Set() // jobs that ended before their call's post
  const stops = new Map() // agent -> why its turn is to end before its next step

  ctx.on('tools/pre-execute', async (exec, next) => {
    if (exec.agent && !link.isVerifier(exec.agent) && !link.ownTools.includes(exec.name)) {
      const { session, agent } = link.identify(exec.agent)
      const call = { session, call: randomUUID() }
      open.set(exec.token, call)
      const params = { ...call, agent, tool: exec.name, args: exec.arguments, cwd: directoryOf(exec.agent) }
      const answer = await link.ask('dsh.pre', params, { holdable: call.call, whileHeld: exec.signal })
      if (answer?.stop) endTurn(exec.agent, answer.stop)
      if (answer?.denial) return { kind: 'deny', reason: answer.denial }
    }
    return next()
  }, { prepend: true })

  ctx.on('tools/post-execute', async (exec, result, next) => {
    const { feedback, stop } = await report(exec, result) ?? {}
    const decision = await next()
    if (stop) endTurn(exec.agent, stop)
    if (!feedback) return decision
    return { ...decision, additionalContexts: [...decision.additionalContexts ?? [], note(feedback)] }
  }, { prepend: true })

  // There is no post when another plugin's pre listener throws.
  ctx.on('tools/result', (exec, result) => { report(exec, result) })

  ctx.on('session/event', (_session, { type, data }) => {
    if (type !== 'job/settled') return
    if (jobs.has(data.jobId)) link.ask('dsh.job_ended', jobs.get(data.jobId))
    else if (open.size) settledEarly.add(data.jobId)
    jobs.delete(data.jobId)
  })

  // Not at once: cancelling now would replace this call's result, which the model should read when it is resumed.
  function endTurn(agent, reason) {
    stops.set(agent, reason)
  }

  ctx.on('agent/pre-step', async ({ agent }, next) => {
    const reason = stops.get(agent)
    if (!stops.delete(agent)) return next()
    console.error(`anchorwatch: ${reason}`)
    agent.cancel({ kind: 'hook', reason })
    return { kind: 'reject' }
  })

  ctx.on('session/event', (dshSession, { type }) => {
    if (type !== 'turn/end') return
    for (const agent of stops.keys()) if (agent.session === dshSession) stops.delete(agent)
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
