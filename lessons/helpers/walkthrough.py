"""A step-through of the first updates: plain HTML and JavaScript, with no extension or network."""

import json
import uuid
from typing import Any

import numpy as np
from IPython.display import HTML, display

from lessons.helpers.plots import ACTIONS, TILES

WALKTHROUGH = """
<div id="@ID@" style="background:#fff;color:#222;padding:12px;max-width:720px;border-radius:6px;
     font:14px/1.5 sans-serif">
  <button data-do="back">Back</button> <button data-do="step">Step</button>
  <button data-do="play">Play</button> <button data-do="goal">Next episode's end</button>
  <input type="range" min="0" value="0" aria-label="update" style="width:200px;vertical-align:middle">
  <div style="display:flex;flex-wrap:wrap;gap:16px;margin-top:10px">
    <div data-part="grid" style="display:grid;gap:3px;align-self:start"></div>
    <div data-part="words" style="white-space:pre-wrap;flex:1;min-width:260px">Run this cell.</div>
  </div>
</div>
<script>
(() => {
  const {tiles, columns, actions, steps, alpha, gamma} = @DATA@;
  const root = document.getElementById("@ID@"), slider = root.querySelector("input");
  const grid = root.querySelector("[data-part=grid]"), play = root.querySelector("[data-do=play]");
  const places = ["left:4px;top:42px", "left:26px;bottom:3px", "right:4px;top:42px", "left:26px;top:3px"];
  const short = x => String(Math.round(x * 100) / 100);
  let timer = null;
  slider.max = steps.length;
  grid.style.gridTemplateColumns = `repeat(${columns}, 104px)`;

  function draw(n) {
    slider.value = n;
    n = Number(slider.value);
    const table = tiles.map(() => [0, 0, 0, 0]), now = steps[n - 1];
    for (const step of steps.slice(0, n)) table[step.state][step.action] = step.after;
    grid.innerHTML = tiles.map(([label, colour], state) => {
      const open = label === "" || label === "start", glow = Math.max(...table[state]) / 14;
      const numbers = !open ? "" : table[state].map((value, action) => {
        const hot = now && now.state === state && now.action === action;
        const side = ["left", "center", "right", "center"][action];
        return `<span style="position:absolute;${places[action]};width:${action % 2 ? 52 : 34}px;
          text-align:${side};font-size:13px;${hot ? "background:#222;color:#fff" : ""}">${value}</span>`;
      }).join("");
      const robot = (now ? now.next_state : 0) === state;
      return `<div style="position:relative;height:104px;line-height:20px;text-align:center;
        background:${open ? `rgba(230,159,0,${Math.max(0.08, glow)})` : colour};
        color:${label === "shelf" ? "#fff" : "#222"}"><span style="position:absolute;left:4px;
        font-size:10px">${state}</span><span style="line-height:104px;${robot ? "font-size:26px;" +
        "color:#0b4f86" : ""}">${robot ? "●" : open ? "" : label}</span>${numbers}</div>`;
    }).join("");
    let words = "Every value starts at 0. Each tile shows its four values, one for each move.";
    if (now) words = [
      `Episode ${now.episode + 1}, update ${n} of ${steps.length}`,
      `From state ${now.state} the robot tries ${actions[now.action]}, ` +
        `gets ${now.reward} and is in state ${now.next_state}.\\n`,
      now.terminated ? `target = ${now.reward} (the episode is over)`
        : `target = ${now.reward} + ${gamma} × ${now.ahead} = ${short(now.reward + gamma * now.ahead)}`,
      `old value = ${now.before}`,
      `TD error = ${short(now.reward + gamma * now.ahead - now.before)}`,
      `new value = old value + ${alpha} × TD error ≈ ${now.after}`,
    ].join("\\n");
    root.querySelector("[data-part=words]").textContent = words;
    if (n === steps.length) stop();
  }
  function stop() { clearInterval(timer); timer = null; play.textContent = "Play"; }
  const forward = () => draw(Number(slider.value) + 1);
  const buttons = {
    back: () => draw(slider.value - 1),
    step: forward,
    goal: () => draw(steps.findIndex((s, i) => s.terminated && i >= slider.value) + 1 || steps.length),
    play: () => { if (timer) stop(); else { timer = setInterval(forward, 200); play.textContent = "Pause"; } },
  };
  for (const name in buttons) root.querySelector(`[data-do=${name}]`).onclick = buttons[name];
  slider.oninput = () => draw(slider.value);
  draw(0);
})();
</script>
"""  # noqa: E501


def walk_through(env: Any, history: list[tuple[Any, ...]], alpha: float, gamma: float) -> None:
    """Shows moves of (episode, state, action, reward, next_state, terminated, table afterwards)."""
    tiles = np.asarray(env.unwrapped.desc).astype(str)
    table, steps = np.zeros((tiles.size, len(ACTIONS))), []
    for episode, state, action, reward, next_state, terminated, after in history:
        step = {
            "episode": episode,
            "state": state,
            "action": action,
            "reward": reward,
            "next_state": next_state,
            "terminated": terminated,
            "before": table[state][action],
            "ahead": 0 if terminated else sorted(table[next_state])[-1],
            "after": after[state][action],
        }
        steps.append({key: float(value) for key, value in step.items()})
        table = after
    data = {
        "tiles": [TILES[tile] for tile in tiles.ravel()],
        "columns": tiles.shape[1],
        "actions": list(ACTIONS),
        "steps": steps,
        "alpha": alpha,
        "gamma": gamma,
    }
    page = WALKTHROUGH.replace("@ID@", f"walk-{uuid.uuid4().hex}")
    display(HTML(page.replace("@DATA@", json.dumps(data))))
