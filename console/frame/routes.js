// The routes, and the default one.

import { api } from '../lib/api.js';
import * as activity from '../views/activity/index.js';
import * as agents from '../views/agents/index.js';
import * as approvals from '../views/approvals/index.js';
import * as changes from '../views/changes/index.js';
import * as expose from '../views/expose/index.js';
import * as lock from '../views/lock/index.js';
import * as start from '../views/start/index.js';

/**
 * @typedef {object} RouteContext
 * @property {AbortSignal} signal Aborted when the owner leaves the view.
 * @property {URLSearchParams} params What follows `?` in the route.
 */

/**
 * @typedef {object} Route
 * @property {string} path
 * @property {string} title
 * @property {import('../ui/icon.js').IconName} [icon] A route without one is not in the navigation.
 * @property {(root: HTMLElement, context: RouteContext) => void | ((params: URLSearchParams) => void)} mount
 *   A view that returns a function stays mounted when only its parameters change, and is given them.
 */

/** @type {Route[]} */
export const ROUTES = [
  { path: '#/approvals', title: 'Approvals', icon: 'inbox', mount: approvals.mount },
  { path: '#/changes', title: 'Changes', icon: 'undo', mount: changes.mount },
  { path: '#/expose', title: 'What I expose', icon: 'layers', mount: expose.mount },
  { path: '#/agents', title: 'Agents', icon: 'agent', mount: agents.mount },
  { path: '#/activity', title: 'Activity', icon: 'activity', mount: activity.mount },
  { path: '#/lock', title: 'Owner lock', icon: 'key', mount: lock.mount },
  { path: '#/start', title: 'Welcome', mount: start.mount },
];

/** The route to show when the URL names none. */
export async function defaultRoute() {
  const [{ pending }, { agents }] = await Promise.all([api.get('/pending?brief=true'), api.get('/agents/enrollments')]);
  if (pending.length > 0) return '#/approvals';
  return agents.every((/** @type {{status: string}} */ { status }) => status === 'pending') ? '#/start' : '#/activity';
}
