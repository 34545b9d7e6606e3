// Comforts only: every page works without this.
"use strict";

function make(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function localizeTimes() {
  for (const time of document.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
}

function tickRules({ target }) {
  const rules = [...document.querySelectorAll("#rules li")];
  if (target.id !== "password" || !rules.length) return;
  for (const rule of rules) {
    const isMet = new RegExp(rule.dataset.pattern, "us").test(target.value.normalize());
    rule.classList.toggle("met", isMet);
    (rule.firstElementChild ?? rule.appendChild(make("span", "unseen"))).textContent = isMet ? ": done" : "";
  }
  const tally = target.parentNode.querySelector("[role=status]") ?? target.parentNode.appendChild(make("p", "unseen"));
  const text = `${rules.filter((rule) => rule.classList.contains("met")).length} of ${rules.length} rules met`;
  tally.setAttribute("role", "status");
  if (tally.textContent !== text) tally.textContent = text;
}

function offerRetry(form) {
  const alert = make("p", "alert offline", "No internet connection. ");
  alert.setAttribute("role", "alert");
  const retry = alert.appendChild(make("button", "quiet", "Try again"));
  form.prepend(alert);
  retry.focus();
}

function showAnswer(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  document.querySelector("main").replaceWith(page.querySelector("main"));
  document.title = page.title;
  localizeTimes();
  dispatchEvent(new Event("answered"));
  const start = ["[aria-invalid]", ".alert", "h1"].map((query) => document.querySelector(query)).find(Boolean);
  if (start.matches("h1")) start.tabIndex = -1;
  start.focus();
}

function setBusy(form, isBusy) {
  form.ariaBusy = form.querySelector(":scope > button").ariaDisabled = String(isBusy);
}

// The form is sent from here, so that what was typed outlasts a network error.
async function send(event) {
  const form = event.target;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  form.querySelector(".offline")?.remove();
  setBusy(form, true);
  try {
    const answer = await fetch(form.action, {
      method: "POST",
      headers: { Accept: "text/html" },
      body: new URLSearchParams(new FormData(form)),
      signal: AbortSignal.timeout(30000),
    });
    if (answer.redirected) return location.assign(answer.url);
    const html = await answer.text();
    if (!html.includes("<main")) throw new Error("a proxy answered");
    showAnswer(html);
  } catch {
    setBusy(form, false);
    offerRetry(form);
  }
}

addEventListener("input", tickRules);
addEventListener("submit", send);
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
localizeTimes();
