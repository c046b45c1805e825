import {useRef, useState} from 'preact/hooks';
import {messageOf, post} from '../api';
import {refresh} from '../data';

interface Props {
  label: string;
  path: string;
  question: string;
  asksReason?: boolean;
  isDangerous?: boolean;
}

/** A button that asks before it acts. */
export function Action({label, path, question, asksReason, isDangerous}: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [reason, setReason] = useState('');
  const [error, setError] = useState('');
  const [isBusy, setBusy] = useState(false);
  const act = async (event: Event) => {
    event.preventDefault();
    setBusy(true);
    try {
      await post(path, asksReason ? {reason} : {});
      dialog.current?.close();
      // This button may disappear now.
      document.querySelector('main')?.focus({preventScroll: true});
      setReason('');
    } catch (cause) {
      setError(messageOf(cause));
    }
    setBusy(false);
    refresh(true);
  };
  return <>
    <button type="button" onClick={() => dialog.current?.showModal()}>{label}</button>
    <dialog ref={dialog} aria-label={question} onClose={() => setError('')}>
      <form class="stack" onSubmit={act}>
        <h2>{question}</h2>
        {asksReason && <label>Reason
          <input required maxLength={200} value={reason} onInput={(event) => setReason(event.currentTarget.value)} />
        </label>}
        {error && <p class="notice" role="alert">{error}</p>}
        <div class="row end">
          <button type="button" onClick={() => dialog.current?.close()}>Go back</button>
          <button class={isDangerous ? 'primary red' : 'primary blue'} disabled={isBusy}>{label}</button>
        </div>
      </form>
    </dialog>
  </>;
}
