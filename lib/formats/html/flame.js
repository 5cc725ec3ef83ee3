// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The paths of nested regions over all threads, outermost at the top.
// @ts-check

/** @returns {Box[]} */
function flameBoxes() {
	const nextStart = [0];
	return data.calls.map(([name, depth, count, total, self]) => {
		const start = nextStart[depth];
		const share = (100 * total / (data.callTotal || 1)).toFixed(1);
		nextStart[depth] += total;
		nextStart[depth + 1] = start;
		return {
			start, length: total, row: depth, text: data.names[name],
			hint: `${data.names[name]}: ${durationText(total)} (${share}%), ` +
				`self ${durationText(self)}, count ${countText(count)}`,
		};
	});
}

function showFlameGraph() {
	const boxes = flameBoxes();
	const pruned = data.callsPruned ? " The smallest paths are left out." : "";
	find("#flame").append(
		make("p", "note", `Width is time, of ${durationText(data.callTotal)} over all threads. ` +
			`Click or drag to zoom.${pruned}`),
		zoomable(data.callTotal, (view, zoom) => track(boxes, view, zoom)));
	find("#flame").hidden = !boxes.length;
}
