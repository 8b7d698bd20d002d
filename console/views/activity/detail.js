// Keeps the open detail and the address in step.

import { addressOf } from './address.js';
import { loadCall, showCall } from './call-detail.js';
import { loadEvent, showEvent } from './event-detail.js';

/**
 * @param {() => Promise<import('./names.js').Names>} loadNames
 * @param {import('../../ui/notice.js').ErrorSlot} errors
 * @param {AbortSignal} signal
 * @returns {(place: import('./address.js').Place, isFromList: boolean) => Promise<void>} `isFromList` if Back leads to the same list.
 */
export function detailOpener(loadNames, errors, signal) {
  /** @type {{id: string, dialog?: ReturnType<typeof showCall>} | null} */
  let current = null;

  return async (place, isFromList) => {
    if (place.open === (current?.id ?? '')) return;
    current?.dialog?.close();
    current = place.open ? { id: place.open } : null;
    const own = current;
    if (!own) return;
    errors.clear();
    try {
      const [record, names] = await Promise.all([place.filters.show ? loadEvent(own.id) : loadCall(own.id), loadNames()]);
      if (own !== current || signal.aborted) return;
      own.dialog = 'events' in record ? showCall(record, names) : showEvent(record, names);
      await own.dialog.closed;
    } catch (error) {
      if (own === current) errors.show(error);
    }
    // Unless the address has already moved on, which is then what closed the dialog.
    if (own !== current || signal.aborted) return;
    if (isFromList) history.back();
    else location.replace(addressOf({ ...place, open: '' }));
  };
}
