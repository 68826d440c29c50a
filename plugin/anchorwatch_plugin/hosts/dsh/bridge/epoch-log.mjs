// What a session's durable log says about its epoch. Nothing is remembered, so the answers hold after a crash.

export const HANDOFF = 'anchorwatch-handoff'

const sourceOf = event => event.type === 'user/message' ? event.data.source.kind : undefined
const isCheckpoint = event => sourceOf(event) === 'compact-checkpoint'
const isCall = event => event.type === 'assistant/message' && event.data.message.content.some(({ type }) => type === 'tool-call')

function latest(session, matches, before = session.seq) {
  for (let seq = before - 1; seq >= 0; seq--) {
    const event = session.eventAt(seq)
    if (event && matches(event)) return event
  }
}

export const hasBegun = session => latest(session, event => event.type === 'turn/start') !== undefined

/** Whether no tool has been called since the last successful compaction, or since the start. */
export function isGated(session) {
  const last = latest(session, event => isCall(event) || isCheckpoint(event))
  return !last || isCheckpoint(last)
}

/** The last successful compaction, if it has had no handoff and the model has not answered since. */
export function pendingCompaction(session) {
  const last = latest(session, event => isCheckpoint(event) || sourceOf(event) === HANDOFF || event.type === 'assistant/message')
  if (!last || !isCheckpoint(last)) return
  const [start, summary] = last.sourceEventSeqs.slice(0, 2).map(seq => session.eventAt(seq))
  const step = latest(session, event => /^(step|turn)\//.test(event.type), start.seq)
  const trigger = start.data.turn === null ? 'manual' : step?.type === 'step/start' ? 'overflow' : 'pressure'
  return { compaction: start.data.compactionId, trigger, summary: summary.data.summary }
}

/** The events that the model sees, without the system prompt, which DSH lets no one replace. */
export function visibleHistory(session) {
  const events = session.surface.nodes.map(seq => session.eventAt(seq))
  return events[0]?.type === 'system/message' ? events.slice(1) : events
}

export const visibleHandoff = session => visibleHistory(session).find(event => sourceOf(event) === HANDOFF)

/** A child's first message: its task, with DSH's instructions for answering. */
export const taskOf = session => session.snapshotEvents().find(event => sourceOf(event) === 'user')?.data

/** A child's provider. A fork's log also holds its ancestors' descriptors, before its own. */
export const providerOf = session => latest(session, event => event.type === 'subagent/descriptor')?.data.provider
