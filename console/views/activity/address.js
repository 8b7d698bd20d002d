// The view's place, which lives in the address so that a reload, a link and Back all keep it.

import { query } from '../../lib/api.js';
import { readFilters } from './filters.js';

/**
 * @typedef {object} Place
 * @property {import('./filters.js').Filters} filters
 * @property {string[]} cursors Of each page after the first, up to the one on show.
 * @property {string} open The id of the call or event whose detail is open.
 */

/**
 * @param {URLSearchParams} params
 * @returns {Place}
 */
export const readPlace = (params) => ({ filters: readFilters(params), cursors: params.get('pages')?.match(/\d+/g) ?? [], open: params.get('open') ?? '' });

/** @param {Place} place */
export function addressOf({ filters, cursors, open }) {
  const search = query({ ...filters, pages: cursors.join('-'), open });
  return `#/activity${search && `?${search}`}`;
}
