// The page's side of nb.Live. Listeners are on the document, so that one copy serves every panel.
window.manymodesPanels ??= (() => {
  const IDLE_MS = 60000, panels = new WeakMap();
  const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join('-');
  const inputsIn = element => [...element.querySelectorAll('input, select')];
  const parsed = innerHTML => Object.assign(document.createElement('div'), {innerHTML});
  const labelOf = input => input.getAttribute('aria-label');
  const shapeOf = element => JSON.stringify(inputsIn(element).map(i => [labelOf(i), i.min, i.max, i.textContent]));

  // Jupyter's pages say where their server is, which under a hub is not the host's root.
  function channelsAddress(kernel) {
    const config = JSON.parse(document.getElementById('jupyter-config-data')?.textContent ?? 'null');
    if (!config || !kernel) return null;
    const base = new URL((config.wsUrl || config.baseUrl).replace(/\/?$/, '/'), location.href);
    const address = new URL(`api/kernels/${kernel}/channels?session_id=${randomId()}`, base);
    if (address.host !== location.host && config.token) address.searchParams.set('token', config.token);
    return address.href.replace(/^http/, 'ws');
  }

  class Panel {
    constructor(root) {
      this.root = root;
      this.controls = root.querySelector('.manymodes-controls');
      this.picture = root.querySelector('.manymodes-picture');
      this.status = root.querySelector('.manymodes-status');
      this.shown = JSON.parse(root.dataset.state);
      this.values = {...this.shown.values};
      this.presets = [...root.querySelectorAll('.manymodes-preset')].map(preset => {
        const {state, pixel, controls} = preset.dataset;
        return {picture: preset.innerHTML || this.picture.innerHTML, controls, state: JSON.parse(state), pixel: JSON.parse(pixel)};
      });
      this.offline = !channelsAddress(root.dataset.kernel);
    }

    connect() {
      if (this.offline || this.socket) return;
      const socket = this.socket = new WebSocket(channelsAddress(this.root.dataset.kernel));
      let opened = false;
      this.comm = randomId();
      socket.onopen = () => { opened = true; this.post('comm_open', {target_name: 'manymodes.live', data: {}}); this.ask(); };
      socket.onmessage = event => typeof event.data === 'string' && this.receive(JSON.parse(event.data));
      socket.onclose = () => { this.socket = null; if (!opened || this.asked) this.fallBack(); else if (this.wanted) this.connect(); };
    }

    post(type, content) {
      const header = {msg_id: randomId(), msg_type: type, session: this.comm, username: '', version: '5.3', date: new Date().toISOString()};
      this.socket.send(JSON.stringify({channel: 'shell', header, parent_header: {}, metadata: {}, content: {comm_id: this.comm, ...content}}));
      clearTimeout(this.idle);
      this.idle = setTimeout(() => this.asked || this.socket?.close(), IDLE_MS);
    }

    // One move is under way at a time, and only the latest waits behind it.
    move(change) {
      this.wanted = {...this.wanted, ...change};
      if (this.offline) return this.fallBack();
      this.connect();
      this.ask();
    }

    ask() {
      if (this.asked || !this.wanted || this.socket?.readyState !== WebSocket.OPEN) return;
      [this.asked, this.wanted] = [this.wanted, null];
      this.post('comm_msg', {data: {id: this.root.dataset.id, values: this.values, shown: this.shown, pixel: this.asked.pixel}});
      this.slow = setTimeout(() => { this.status.textContent = 'Drawing…'; }, 500);
    }

    receive({header, content}) {
      if (header.msg_type === 'status' && /starting|dead/.test(content.execution_state) && this.asked) return this.fallBack();
      if (header.msg_type !== 'comm_msg' || content.comm_id !== this.comm) return;
      const {reply, error, gone} = content.data;
      if (gone) return this.fallBack();
      clearTimeout(this.slow);
      this.asked = null;
      this.status.textContent = error ?? '';
      this.picture.style.opacity = error ? 0.3 : 1;
      if (reply) this.show(reply);
      this.ask();
    }

    // A control is replaced only if the set of them has changed, since that would end a drag.
    show({picture, controls, state}) {
      this.draw(parsed(picture));
      this.shown = state;
      const next = parsed(controls);
      if (shapeOf(next) !== shapeOf(this.controls)) this.mend(next);
    }

    // An image that stays in the page shows its old picture until the new one is ready.
    draw(next) {
      const layoutOf = element => [...element.children].map(row => row.childElementCount).join();
      if (layoutOf(next) !== layoutOf(this.picture)) return this.picture.replaceChildren(...next.children);
      const images = this.picture.querySelectorAll('img');
      next.querySelectorAll('img').forEach(({src, alt, dataset}, i) => Object.assign(Object.assign(images[i], {src, alt}).dataset, dataset));
    }

    mend(next) {
      const rows = [...next.children].map(row => [...this.controls.children].find(old => shapeOf(old) === shapeOf(row)) ?? row);
      [...this.controls.children].filter(old => !rows.includes(old)).forEach(old => old.remove());
      rows.forEach((row, i) => row === this.controls.children[i] || this.controls.insertBefore(row, this.controls.children[i] ?? null));
    }

    // fallBack shows the frame nearest in the control that moved, and then in the others.
    fallBack() {
      const {label, pixel} = {...this.asked, ...this.wanted};
      clearTimeout(this.slow);
      Object.assign(this, {offline: true, asked: null, wanted: null});
      this.socket?.close();
      if (label === undefined && !pixel) return;
      this.pixel = pixel ?? this.pixel;
      const distance = preset => inputsIn(this.controls).reduce((sum, input) => {
        const name = labelOf(input), gap = Math.abs((preset.state.values[name] ?? Infinity) - this.values[name]);
        return sum + (name === label ? 1e6 : 1) * Math.min(1, gap / (input.max - input.min || 1));
      }, (pixel ? 1e6 : 1) * (preset.pixel && this.pixel
        ? Math.hypot(preset.pixel[0] - this.pixel[0], preset.pixel[1] - this.pixel[1]) / 1e4 : +(!preset.pixel !== !this.pixel)));
      const nearest = this.presets.reduce((best, preset) => distance(preset) < distance(best) ? preset : best);
      this.show(nearest);
      for (const input of inputsIn(this.controls)) {
        const value = this.values[labelOf(input)] = nearest.state.values[labelOf(input)];
        if (labelOf(input) !== label || !input.min) input.value = value;
        if (input.min) input.nextElementSibling.textContent = value;
      }
      this.picture.style.opacity = 1;
      this.status.textContent = 'This is the nearest frame drawn in advance. Run the cell to make the controls live.';
    }
  }

  function on(type, act) {
    document.addEventListener(type, event => {
      const root = event.target.closest?.('.manymodes-panel');
      if (root) act(panels.get(root) ?? panels.set(root, new Panel(root)).get(root), event);
    }, true);
  }
  on('pointerover', panel => panel.connect());
  on('input', (panel, {target}) => {
    const round = +(target.dataset.round ?? 1), rounded = +(Math.round(target.value / round) * round).toPrecision(12);
    const value = target.min ? Math.min(Math.max(rounded, target.min), target.max) : rounded;
    if (target.min) target.nextElementSibling.textContent = value;
    panel.values[labelOf(target)] = value;
    panel.move({label: labelOf(target)});
  });
  on('click', (panel, {target, clientX, clientY}) => {
    if (!target.matches('.manymodes-picture img') || panel.root.dataset.clickable !== 'true') return;
    const box = target.getBoundingClientRect();
    const scale = target.naturalWidth / box.width, {left, top} = target.dataset;
    panel.move({pixel: [+left + (clientX - box.left) * scale, +top + (clientY - box.top) * scale]});
  });
  return panels;
})();
