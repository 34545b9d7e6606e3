// Passkeys. It runs after site.js, and uses that.
"use strict";

const toBytes = (text) => Uint8Array.from(atob(text.replace(/-/g, "+").replace(/_/g, "/")), (c) => c.charCodeAt(0));
const toText = (bytes) =>
  btoa(String.fromCharCode(...new Uint8Array(bytes))).replace(/\+/g, "-").replace(/\//g, "_").replace(/=/g, "");
let passkeyRequest = new AbortController();

// A browser takes one request at a time.
function newPasskeyRequest() {
  passkeyRequest.abort();
  return (passkeyRequest = new AbortController()).signal;
}

async function callServer(form, suffix, fields = {}) {
  const body = new URLSearchParams([...fieldsOf(form), ...Object.entries(fields)]);
  const answer = await fetch(form.action + suffix, { method: "POST", body, signal: AbortSignal.timeout(30000) })
    .then((reply) => reply.json())
    .catch(() => ({ detail: "No internet connection. Please try again." }));
  if (answer.detail) throw answer;
  return answer;
}

async function createPasskey(form) {
  const { challenge, site, siteName, timeout, user, algorithms, exclude } = await callServer(form, "/challenge");
  const type = "public-key";
  const publicKey = {
    challenge: toBytes(challenge),
    timeout,
    rp: { id: site, name: siteName },
    user: { ...user, id: toBytes(user.id) },
    pubKeyCredParams: algorithms.map((alg) => ({ type, alg })),
    excludeCredentials: exclude.map((id) => ({ type, id: toBytes(id) })),
    authenticatorSelection: { residentKey: "required", requireResidentKey: true, userVerification: "required" },
  };
  const { id, response } = await navigator.credentials.create({ publicKey, signal: newPasskeyRequest() });
  return {
    id,
    clientDataJSON: toText(response.clientDataJSON),
    authenticatorData: toText(response.getAuthenticatorData()),
  };
}

async function getPasskey(form, mediation) {
  const signal = newPasskeyRequest();
  const { challenge, site, timeout } = await callServer(form, "/challenge");
  // Autofill waits without end, so it needs a new challenge before this one expires.
  if (mediation) setTimeout(() => signal.aborted || offerAutofill(form), timeout * 0.7);
  const publicKey = { challenge: toBytes(challenge), rpId: site, timeout, userVerification: "required" };
  const { id, response } = await navigator.credentials.get({ publicKey, mediation, signal });
  const names = ["clientDataJSON", "authenticatorData", "signature", "userHandle"];
  return { id, ...Object.fromEntries(names.map((name) => [name, toText(response[name])])) };
}

function explainPasskey(form, error) {
  const notice = { "session-expired": "expired", "sign-in-required": "needed", "recent-sign-in-required": "recent" }[
    error.type?.split(":").pop()
  ];
  if (notice) return location.assign(`/sign-in?notice=${notice}&next=/account/passkey`);
  const words = {
    NotAllowedError: "That was cancelled, or no passkey could be used. You can try again.",
    InvalidStateError: "This device has a passkey for your account already.",
  };
  form.querySelector(".alert")?.remove();
  const alert = make("p", "alert", error.detail ?? words[error.name] ?? `The browser refused: ${error.message}`);
  Object.assign(alert, { id: "passkey-fault", tabIndex: -1 }).setAttribute("role", "alert");
  form.prepend(alert);
  const field = error.errors && form.elements[error.errors[0].field];
  field?.setAttribute("aria-invalid", "true");
  field?.setAttribute("aria-describedby", alert.id);
  (field ?? alert).focus();
}

async function usePasskey(form, ask) {
  if (form.ariaBusy === "true") return;
  form.querySelector(".alert")?.remove();
  form.querySelector("[aria-invalid]")?.removeAttribute("aria-invalid");
  setBusy(form, true);
  try {
    location.assign((await callServer(form, "", await ask(form))).next);
    return true;
  } catch (error) {
    setBusy(form, false);
    explainPasskey(form, error);
  }
}

// Nobody has asked for this, so it says nothing until a passkey is picked.
async function offerAutofill(form) {
  if (!(await PublicKeyCredential.isConditionalMediationAvailable?.())) return;
  const picked = await getPasskey(form, "conditional").catch(() => null);
  if (picked) await usePasskey(form, () => picked);
}

function showPasskeys() {
  const part = document.querySelector("[data-passkey]");
  if (!part || !window.PublicKeyCredential) return;
  document.querySelector("[data-unsupported]")?.remove();
  if (part.dataset.origin !== location.origin) return (document.querySelector("[data-elsewhere]").hidden = false);
  const [form, isSignIn] = [part.querySelector("form"), part.dataset.passkey === "get"];
  part.hidden = false;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    event.stopPropagation();
    if (form.ariaBusy === "true") return;
    if (!(await usePasskey(form, isSignIn ? getPasskey : createPasskey)) && isSignIn) offerAutofill(form);
  });
  if (isSignIn) offerAutofill(form);
}

addEventListener("answered", showPasskeys);
showPasskeys();
