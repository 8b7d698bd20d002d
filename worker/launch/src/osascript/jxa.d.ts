// What a script can see, for the type check alone.
//
// The properties come from the apps' dictionaries in `@jxa/types`. Those date from 2018 and leave
// out elements and inheritance, which are added here with the newer properties.

import type { Contacts as ContactsWords } from '@jxa/types/src/core/Contacts';
import type { Mail as MailWords } from '@jxa/types/src/core/Mail';
import type { Notes as NotesWords } from '@jxa/types/src/core/Notes';
import type { Photos as PhotosWords } from '@jxa/types/src/core/Photos';
import type { Safari as SafariWords } from '@jxa/types/src/core/Safari';

interface Running {
  running(): boolean;
}

interface Collection<T> {
  (): T[];
  readonly length: number;
  readonly [index: number]: T;
  at(index: number): T;
  byId(id: string | number): T;
  byName(name: string): T;
  whose(filter: Filter<T>): Jxa.Many<T>;
  push(item: T): number;
}

type Filter<T> = { [K in keyof T]?: unknown } & { _and?: Filter<T>[]; _or?: Filter<T>[] };

/** Each property of `T`, read from a whole collection. */
type Column<T> = {
  readonly [K in keyof T]: T[K] extends Collection<infer Element>
    ? Nested<Element>
    : T[K] extends () => infer Value
      ? (() => Value[]) & Column<T[K]>
      : never;
};

type Nested<T> = { readonly [K in keyof T]: (() => any[][]) & Nested<Behind<T[K]>> };

/** What a chain can go on with after a property. */
type Behind<Member> = Member extends Collection<infer Element> ? Element : Member;

/** A property that holds an object: a script may call it, or chain through it. */
type Reference<T> = T & (() => T);

declare global {
  namespace Jxa {
    type Many<T> = Collection<T> & Column<T>;
    type Items<T> = Collection<T>;

    /** A property of `T`, or a chain of two. */
    type Path<T> = {
      [K in keyof T & string]: K | `${K}.${keyof Behind<T[K]> & string}`;
    }[keyof T & string];

    /** Refuses names that `T` lacks, where both are known. */
    type Known<T, Name> = string extends Name
      ? unknown
      : unknown extends T
        ? unknown
        : readonly Path<T>[];

    namespace Notes {
      interface App extends Running {
        accounts: Many<Account>;
        folders: Many<Folder>;
        notes: Many<Note>;
        defaultAccount: Reference<Account>;
        Note(properties: { body: string }): Note;
      }
      interface Account extends NotesWords.Account {
        folders: Many<Folder>;
        notes: Many<Note>;
        defaultFolder: Reference<Folder>;
      }
      interface Folder extends NotesWords.Folder {
        folders: Many<Folder>;
        notes: Many<Note>;
      }
      interface Note extends NotesWords.Note {
        plaintext(): string;
        passwordProtected(): boolean;
      }
    }

    namespace Mail {
      interface App extends Running, Record<Unified, Reference<Mailbox>> {
        accounts: Many<Account>;
        mailboxes: Many<Mailbox>;
      }
      type Unified = Extract<keyof MailWords.Application, 'inbox' | `${string}Mailbox`>;
      interface Account extends MailWords.Account {
        mailboxes: Many<Mailbox>;
      }
      interface Mailbox extends MailWords.Mailbox {
        account: Reference<Account>;
        container: Reference<Mailbox>;
        mailboxes: Many<Mailbox>;
        messages: Many<Message>;
      }
      interface Message extends MailWords.Message {
        mailbox: Reference<Mailbox>;
        toRecipients: Many<MailWords.Recipient>;
        ccRecipients: Many<MailWords.Recipient>;
      }
    }

    namespace Contacts {
      interface App extends Running {
        people: Many<Person>;
      }
      interface Person extends ContactsWords.Person, ContactsWords.Entry {
        emails: Many<ContactsWords.ContactInfo>;
        phones: Many<ContactsWords.ContactInfo>;
        addresses: Many<ContactsWords.Address>;
      }
    }

    namespace Photos {
      interface App extends Running {
        albums: Many<Album>;
        folders: Many<Folder>;
        mediaItems: Many<MediaItem>;
        export(
          items: MediaItem[],
          options: PhotosWords.ExportOptionalParameter,
          modifiers?: { timeout: number },
        ): void;
      }
      interface Album extends PhotosWords.Container {
        mediaItems: Many<MediaItem>;
      }
      interface Folder extends PhotosWords.Container {
        albums: Many<Album>;
        folders: Many<Folder>;
      }
      interface MediaItem extends PhotosWords.MediaItem {}
    }

    namespace Safari {
      interface App extends Running {
        windows: Many<Window>;
      }
      interface Window extends SafariWords.Window {
        id(): number;
        tabs: Many<Tab>;
      }
      /** The dictionary spells it `URL`, which JavaScript does not know it by. */
      interface Tab extends Omit<SafariWords.Tab, 'URL'> {
        url: SafariWords.Tab['URL'];
      }
    }

    /** `@jxa/types` has no dictionary of Chrome. */
    namespace Chrome {
      interface App extends Running {
        windows: Many<Window>;
      }
      interface Window {
        id(): number | string;
        mode(): 'normal' | 'incognito';
        tabs: Many<Tab>;
      }
      interface Tab {
        id(): number | string;
        title(): string;
        url(): string;
      }
    }
  }

  function Application(name: 'Notes' | 'com.apple.Notes'): Jxa.Notes.App;
  function Application(name: 'Mail' | 'com.apple.mail'): Jxa.Mail.App;
  function Application(name: 'Contacts' | 'com.apple.AddressBook'): Jxa.Contacts.App;
  function Application(name: 'Photos' | 'com.apple.Photos'): Jxa.Photos.App;
  function Application(name: 'Safari' | 'com.apple.Safari'): Jxa.Safari.App;
  function Application(name: 'Google Chrome' | 'com.google.Chrome'): Jxa.Chrome.App;
  function Application(
    name: 'com.apple.Safari' | 'com.google.Chrome',
  ): Jxa.Safari.App | Jxa.Chrome.App;
  function Application(name: string): Running;

  function Path(path: string): object;
  function delay(seconds: number): void;

  /** The Objective-C bridge has no dictionary. The stand-in checks its selectors. */
  const $: any;
  const ObjC: {
    import(framework: string): void;
    unwrap(value: unknown): any;
    deepUnwrap(value: unknown): any;
  };
}
