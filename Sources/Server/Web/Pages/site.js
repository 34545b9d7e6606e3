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

// Unlike FormData, it has the fields that are disabled.
function fieldsOf(form) {
  return new URLSearchParams([...form.querySelectorAll("input")].map(({ name, value }) => [name, value]));
}

// What the server would say of a field: "" if it will do, and undefined if there is no answer.
async function askServer(field, body) {
  const answer = await fetch(`/check/${field}`, { method: "POST", body })
    .then((reply) => reply.json())
    .catch(() => ({}));
  return answer.fault;
}

function tick(rule, isMet) {
  rule.classList.toggle("met", isMet);
  (rule.firstElementChild ?? rule.appendChild(make("span", "unseen"))).textContent = isMet ? ": done" : "";
}

function announceRules(list) {
  const tally = list.parentNode.querySelector("[role=status]") ?? list.parentNode.appendChild(make("p", "unseen"));
  const text = `${list.querySelectorAll(".met").length} of ${list.children.length} rules met`;
  tally.setAttribute("role", "status");
  if (tally.textContent !== text) tally.textContent = text;
}

let guessCheck;

// The name and the email bear on how easy a password is to guess, so a change of those counts too.
function tickRules({ target: { id, form } }) {
  const list = form?.querySelector("#rules");
  if (!list || !["password", "name", "email"].includes(id)) return;
  const [rules, last] = [[...list.querySelectorAll("[data-pattern]")], list.lastElementChild];
  const password = form.elements.password.value;
  for (const rule of rules) tick(rule, new RegExp(rule.dataset.pattern, "us").test(password.normalize()));
  tick(last, false);
  if (password || id === "password") announceRules(list);
  clearTimeout(guessCheck);
  if (list.querySelectorAll(".met").length < rules.length) return;
  const own = (guessCheck = setTimeout(async () => {
    const body = fieldsOf(form);
    body.delete("current");
    body.set("form", form.getAttribute("action"));
    const fault = await askServer("password", body);
    if (own !== guessCheck || form.elements.password.value !== password) return;
    tick(last, fault === "");
    announceRules(list);
  }, 300));
}

async function checkEmail({ target }) {
  if (target.id !== "email" || !target.value) return;
  const email = target.value;
  const fault = await askServer("email", new URLSearchParams({ csrf: target.form.elements.csrf.value, email }));
  const shown = target.parentNode.querySelector("[role=alert]");
  if (fault === undefined || target.value !== email || !(fault || shown)) return;
  target.parentNode.querySelector(".faults")?.remove();
  target.ariaInvalid = fault ? "true" : null;
  if (!fault) return target.removeAttribute("aria-describedby");
  const list = Object.assign(make("ul", "faults"), { id: "email-faults" });
  list.appendChild(make("li", "")).appendChild(make("span", "", fault)).setAttribute("role", "alert");
  target.after(list);
  target.setAttribute("aria-describedby", list.id);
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

// The button stays in the keyboard's order, so that the focus has somewhere to be.
function setBusy(form, isBusy) {
  if (isBusy && form.contains(document.activeElement)) form.querySelector(":scope > button").focus();
  for (const input of form.querySelectorAll(".field input")) input.disabled = isBusy;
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
      body: fieldsOf(form),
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
addEventListener("focusout", checkEmail);
addEventListener("submit", send);
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
localizeTimes();
