// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The slow instances: each one's thread above the threads that woke it, and the counters.
// @ts-check

const REGION_SPAN = 0;
const FIRST_FINDINGS = 4;

/** @param {Timeline} timeline @returns {Box[]} */
function timelineBoxes(timeline) {
	const regions = timeline.spans.filter(span => span[0] === REGION_SPAN);
	const depths = [...new Set(regions.map(span => span[3]))].sort((left, right) => left - right);
	const firstRow = regions.length < timeline.spans.length ? 1 : 0;

	return timeline.spans.map(([kind, start, length, depth, name]) => {
		const state = kind === REGION_SPAN ? undefined : STATES[kind - 1];
		const text = state ?? data.names[name];
		const row = state ? 0 : firstRow + depths.indexOf(depth);
		const hint = `${text}: ${durationText(length)}, from ${durationText(start)}`;
		return { start, length, row, text, hint, state };
	});
}

/** @param {Timeline} timeline @param {number} index */
function timelineLabel(timeline, index) {
	const label = make("div", "label", timeline.thread);
	if (index)
		label.append(make("small", "", timeline.woke === null ?
			"may have woken it: a guess" : "woke the thread above"));
	if (timeline.spans.every(span => span[0] === REGION_SPAN))
		label.append(make("small", "", "states unknown"));
	if (timeline.omitted)
		label.append(make("small", "", `${countText(timeline.omitted)} shorter spans left out`));
	return label;
}

/** A value holds until the next reading. @param {Plot} plot @param {View} view */
function plotLane(plot, view) {
	const values = plot.points.flatMap(point => point[1] ?? []);
	const low = Math.min(...values), high = Math.max(...values);
	const template = /** @type {HTMLTemplateElement} */ (find("#plot"));
	const chart = /** @type {DocumentFragment} */ (template.content.cloneNode(true));
	/** @param {number} time */
	const x = time => Math.min(Math.max(1000 * (time - view.from) / (view.to - view.from), -9), 1009);
	/** @param {number} value */
	const y = value => high > low ? 90 - 80 * (value - low) / (high - low) : 50;

	chart.querySelector("path")?.setAttribute("d", plot.points.map(([time, value], i) => {
		if (value === null)
			return "";
		const start = plot.points[i - 1]?.[1] == null ? `M${x(time)} ` : "V";
		return `${start}${y(value)}H${x(plot.points[i + 1]?.[0] ?? view.to)}`;
	}).join(""));

	const range = [...new Set([low, high])].map(value =>
		value.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 4 }));
	const summary = values.length ? `${range.join(" to ")} ${data.names[plot.unit]}` : "unknown";
	return [make("div", "label", data.names[plot.name], make("small", "", summary)), chart];
}

/** @param {View} view */
function timeAxis(view) {
	return axis([0, 0.2, 0.4, 0.6, 0.8, 1].map(fraction => {
		const offset = durationText(fraction * (view.to - view.from));
		return [fraction, !view.from ? offset : fraction ? `+${offset}` : durationText(view.from)];
	}));
}

/** @param {Timeline} timeline @param {View} view @param {HTMLElement} lane */
function withWakeUp(timeline, view, lane) {
	const time = timeline.woke;
	const element = make("div", "waker", lane);
	if (time !== null && time >= view.from && time <= view.to) {
		const arrow = element.appendChild(make("div", "wake"));
		arrow.style.left = percent(time - view.from, view.to - view.from);
		arrow.title = `the wake-up, at ${durationText(time)}`;
	}
	return element;
}

/** @param {Finding} finding */
function findingLanes(finding) {
	const boxes = finding.timelines.map(timelineBoxes);
	return zoomable(finding.duration, (view, zoom) => make("div", "lanes",
		make("div", ""), timeAxis(view),
		...finding.timelines.flatMap((timeline, i) =>
			[timelineLabel(timeline, i), withWakeUp(timeline, view, track(boxes[i], view, zoom))]),
		...finding.plots.flatMap(plot => plotLane(plot, view))));
}

/** @param {Finding} finding @param {number} index */
function findingDetails(finding, index) {
	const summary = make("summary", "", finding.headline);
	const details = make("details", "", summary);
	const fill = () => {
		if (details.children.length === 1)
			details.append(findingLanes(finding), factList(finding.facts));
	};
	if (finding.running != null)
		summary.prepend(statesBar(finding));
	details.addEventListener("toggle", fill);
	if (!index) {
		details.setAttribute("open", "");
		fill();
	}
	return details;
}

function showInstances() {
	/** @type {[title: string, meaning: string, findings: Finding[]][]} */
	const lists = [
		["Outliers", "Of each region, the instance that lost most time against its p50.", data.outliers],
		["Slowest", "The longest instances of any region.", data.slowest],
		["Unfinished", "Instances that never ended, longest first.", data.unfinished],
	];
	const content = find("#instances").appendChild(make("div", ""));
	const tabs = lists.filter(list => list[2].length).map(([title, meaning, findings]) => {
		const tab = button(title, () => {
			tabs.forEach(other => other.setAttribute("aria-pressed", String(other === tab)));
			const list = make("div", "");
			const more = showFirst(findings, FIRST_FINDINGS, some => some.forEach(finding =>
				list.append(findingDetails(finding, list.children.length))));
			content.replaceChildren(make("p", "note", `${meaning} Click or drag to zoom.`), list,
				make("p", "note", ...more));
		});
		return tab;
	});
	find("#instances nav").append(...tabs);
	find("#instances").hidden = !tabs.length;
	tabs[0]?.click();
}
