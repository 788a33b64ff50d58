// The page's side of nb.Live. Each panel has its own copy, so notebooks saved by different releases can share a page.
(root => {
  if (!root) return;
  const FRAME_MS = 33, FILM_MS = 450, LINGER_MS = 10000, UNATTENDED_MS = 600000, DRAG_PX = 9;
  const [controls, picture, status] = ['controls', 'picture', 'status'].map(part => root.querySelector('.manymodes-' + part));
  const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join('-');
  const inputs = () => [...controls.querySelectorAll('input, select')];
  const parsed = innerHTML => Object.assign(document.createElement('div'), {innerHTML});
  const labelOf = input => input.getAttribute('aria-label');
  const shapeOf = element => JSON.stringify([...element.querySelectorAll('input, select, button')]
    .map(e => e.dataset.button ?? [labelOf(e), e.min, e.max, e.textContent]));
  const config = JSON.parse(document.getElementById('jupyter-config-data')?.textContent ?? 'null');

  const FRAMES = 'The controls show frames drawn in advance. ';
  const ADVICE = {
    saved: FRAMES + (config ? 'Run the cells above, and then this one, to make them live.' : 'Run this notebook in manymodes lab to make them live.'),
    early: FRAMES + 'They are live once their own cell has run to its end.',
    gone: 'This figure is no longer live, as after a restart of the kernel. ' + FRAMES +
      'To bring it back, select its cell, choose Run ▸ Run All Above Selected Cell, and then run the cell. %restore can stand in for the cells above.',
  };

  let shown = JSON.parse(root.dataset.state);
  const values = {...shown.values};
  const presets = [...root.querySelectorAll('.manymodes-preset')].map(({innerHTML, dataset}) => (
    {picture: innerHTML || picture.innerHTML, controls: dataset.controls, state: JSON.parse(dataset.state), pixel: JSON.parse(dataset.pixel)}));
  const film = presets.filter(p => !p.pixel && JSON.stringify(p.state.values) === JSON.stringify(presets[0].state.values));

  let absence = config && root.dataset.kernel ? null : 'saved'; // why the kernel does not answer: a key of ADVICE
  const offline = () => absence === 'saved' || absence === 'gone';
  let socket, comm, heard, asked, wanted, lastPixel, inView = false, playing = false, touched = 0, steppedAt = 0;
  const timers = {};
  const after = (name, ms, act) => { clearTimeout(timers[name]); timers[name] = act && setTimeout(act, ms); };
  const watched = () => inView && !document.hidden;

  // Jupyter's pages say where their server is, which under a hub is not the host's root.
  function connect() {
    if (offline() || socket) return;
    const base = new URL((config.wsUrl || config.baseUrl).replace(/\/?$/, '/'), location.href);
    const address = new URL(`api/kernels/${root.dataset.kernel}/channels?session_id=${randomId()}`, base);
    if (address.host !== location.host && config.token) address.searchParams.set('token', config.token);
    let opened = false;
    [socket, comm] = [new WebSocket(address.href.replace(/^http/, 'ws')), randomId()];
    socket.onopen = () => { opened = true; post('comm_open', {target_name: 'manymodes.live', data: {}}); ping(); };
    socket.onmessage = event => typeof event.data === 'string' && receive(JSON.parse(event.data));
    socket.onclose = () => {
      socket = heard = null;
      if (!opened) return lose('gone');
      asked = null; // Its answer is lost.
      if (wanted || watched()) after('connect', 500, connect);
    };
  }

  function post(type, content) {
    const header = {msg_id: randomId(), msg_type: type, session: comm, username: '', version: '5.3', date: new Date().toISOString()};
    socket.send(JSON.stringify({channel: 'shell', header, parent_header: {}, metadata: {}, content: {comm_id: comm, ...content}}));
    return header.msg_id;
  }

  // ping asks whether the figure is live, until it hears. A new line to a busy kernel may miss the first answers.
  function ping(patience = 200) {
    if (socket?.readyState !== WebSocket.OPEN) return;
    post('comm_msg', {data: {id: root.dataset.id, ping: true}});
    after('ping', patience, () => ping(2 * patience));
  }

  // One move is under way at a time, and all that happens meanwhile goes into the next.
  function move({label = wanted?.label, event}) {
    wanted = {label, events: [...wanted?.events ?? [], ...event ? [event] : []]};
    if (absence) return lose(absence);
    connect();
    ask();
  }

  function ask() {
    if (asked || !wanted || !heard || socket.readyState !== WebSocket.OPEN) return;
    [asked, wanted] = [wanted, null];
    asked.id = post('comm_msg', {data: {id: root.dataset.id, values, shown, events: asked.events}});
    after('slow', 500, () => { status.textContent = 'Drawing…'; });
  }

  function receive({header, parent_header: parent, content}) {
    if (header.msg_type === 'status') {
      if (parent?.msg_type === 'shutdown_request' || /starting|dead/.test(content.execution_state)) lose('gone');
      else if (absence === 'early' && content.execution_state === 'idle') ping();
    }
    if (header.msg_type !== 'comm_msg' || content.comm_id !== comm || offline()) return;
    const {reply, error, gone} = content.data;
    heard = true;
    after('ping');
    if (gone) return lose(gone === 'busy' ? 'early' : 'gone');
    if (absence || parent.msg_id === asked?.id) {
      [absence, asked, status.textContent, picture.style.opacity] = [null, null, error ?? '', error ? 0.3 : 1];
      after('slow');
      if (error) play(false);
      if (reply) show(reply);
    }
    ask();
    tick();
  }

  // tick asks for the next step once the last is on the page. So nothing runs unless a page is there to ask.
  function tick() {
    after('tick', Math.max(0, steppedAt + (absence ? FILM_MS : FRAME_MS) - Date.now()), () => {
      if (!playing || !watched() || wanted?.events.some(event => event.button === 'step')) return;
      if (Date.now() - touched > UNATTENDED_MS) {
        play(false);
        status.textContent = 'Paused after ten minutes without a touch. Press Play to go on.';
        return;
      }
      steppedAt = Date.now();
      move({event: {button: 'step'}});
    });
  }

  function play(on) {
    playing = on;
    const button = controls.querySelector('[data-button=play]');
    if (button) button.textContent = on ? 'Pause' : 'Play';
    tick();
  }

  // A control is replaced only if the set of them has changed, since that would end a drag.
  function show(frame) {
    draw(parsed(frame.picture));
    shown = frame.state;
    const next = parsed(frame.controls);
    if (shapeOf(next) !== shapeOf(controls)) mend(next);
    const counter = controls.querySelector('.manymodes-steps');
    if (counter) counter.textContent = 'step ' + shown.steps; else playing = false;
  }

  // An image that stays in the page shows its old picture until the new one is ready.
  function draw(next) {
    const layoutOf = element => [...element.children].map(row => row.childElementCount).join();
    if (layoutOf(next) !== layoutOf(picture)) return picture.replaceChildren(...next.children);
    const images = picture.querySelectorAll('img');
    next.querySelectorAll('img').forEach(({src, alt, dataset}, i) => Object.assign(Object.assign(images[i], {src, alt}).dataset, dataset));
  }

  function mend(next) {
    const rows = [...next.children].map(row => [...controls.children].find(old => shapeOf(old) === shapeOf(row)) ?? row);
    [...controls.children].filter(old => !rows.includes(old)).forEach(old => old.remove());
    rows.forEach((row, i) => row === controls.children[i] || controls.insertBefore(row, controls.children[i] ?? null));
  }

  // lose says why the kernel does not answer, and meets the moves that wait with a frame drawn in advance.
  function lose(why) {
    const label = wanted?.label ?? asked?.label, last = wanted?.events.at(-1) ?? asked?.events.at(-1), wasLive = !absence;
    [absence, asked, wanted, status.textContent, picture.style.opacity] = [why, null, null, ADVICE[why], 1];
    after('slow');
    if (offline()) socket?.close();
    if (wasLive && playing) return play(false); // Its last picture stays.
    if (label !== undefined || last?.pixel) {
      play(false);
      showPreset(nearest(label, last?.pixel), label);
    } else if (last?.button === 'step') {
      const next = film.find(frame => frame.state.steps > shown.steps) ?? film[0];
      showPreset(next);
      play(playing && next !== film.at(-1));
    } else if (last) {
      showPreset(presets[0]);
    }
  }

  // nearest goes by the control that moved, then by the others, and last by the step.
  function nearest(label, pixel) {
    lastPixel = pixel ?? lastPixel;
    const distance = ({state, pixel: at}) => inputs().reduce((sum, input) => {
      const name = labelOf(input), gap = Math.abs((state.values[name] ?? Infinity) - values[name]);
      return sum + (name === label ? 1e6 : 1) * Math.min(1, gap / (input.max - input.min || 1));
    }, Math.abs(state.steps - shown.steps) / 1e9 + (pixel ? 1e6 : 1) *
      (at && lastPixel ? Math.hypot(at[0] - lastPixel[0], at[1] - lastPixel[1]) / 1e4 : +(!at !== !lastPixel)));
    return presets.reduce((best, preset) => distance(preset) < distance(best) ? preset : best);
  }

  function showPreset(preset, dragged) {
    show(preset);
    for (const input of inputs()) {
      const value = values[labelOf(input)] = preset.state.values[labelOf(input)];
      if (labelOf(input) !== dragged || !input.min) input.value = value;
      if (input.min) input.nextElementSibling.textContent = value;
    }
  }

  function point({target, clientX, clientY}) {
    if (!target.matches('.manymodes-picture img') || root.dataset.clickable !== 'true') return;
    const box = target.getBoundingClientRect(), scale = target.naturalWidth / box.width, {left, top} = target.dataset;
    move({event: {pixel: [+left + (clientX - box.left) * scale, +top + (clientY - box.top) * scale]}});
  }

  const on = (type, act) => root.addEventListener(type, event => { touched = Date.now(); act(event); });
  on('input', ({target}) => {
    const round = +(target.dataset.round ?? 1), rounded = +(Math.round(target.value / round) * round).toPrecision(12);
    const value = target.min ? Math.min(Math.max(rounded, target.min), target.max) : rounded;
    if (target.min) target.nextElementSibling.textContent = value;
    values[labelOf(target)] = value;
    move({label: labelOf(target)});
  });

  // A drag of the mouse is a row of clicks. A finger's drag scrolls the page.
  let drag;
  on('pointerdown', event => { drag = event.pointerType !== 'touch' && event.button === 0 ? {from: event} : null; });
  on('pointermove', event => {
    if (!drag || !(event.buttons & 1) || !picture.contains(drag.from.target) ||
      Math.hypot(event.clientX - drag.from.clientX, event.clientY - drag.from.clientY) < DRAG_PX) return;
    if (!drag.moved) point(drag.from);
    point(event);
    drag = {from: event, moved: true};
  });
  on('dragstart', event => root.dataset.clickable === 'true' && event.preventDefault());
  on('click', event => {
    const {button} = event.target.dataset;
    if (!button) return drag?.moved || point(event);
    if (button === 'play') return play(!playing);
    if (button === 'step') play(false);
    move({event: {button}});
  });

  // Only a panel that can be seen keeps its line to the kernel.
  function look() {
    if (!root.isConnected) document.removeEventListener('visibilitychange', look);
    else document.addEventListener('visibilitychange', look);
    if (watched()) after('connect', 200, () => { connect(); tick(); });
    else after('connect', LINGER_MS, () => asked || socket?.close());
  }
  new IntersectionObserver(entries => { inView = entries.at(-1).isIntersecting; look(); }).observe(root);
  status.textContent = ADVICE[absence] ?? '';
})(document.currentScript?.parentElement);
